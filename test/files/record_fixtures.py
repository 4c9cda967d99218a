"""Rewrites fixtures/ with each format's own library: pip install -r requirements.txt && python record_fixtures.py

All contents are made up here. The checkpoints in released/ are not rewritten, ever.
"""

import gzip
import json
import os
import shutil
import struct
import wave
import zlib
from pathlib import Path
from typing import Any

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")

import ml_dtypes  # noqa: E402
import numpy as np  # noqa: E402
import soundfile  # noqa: E402
import tensorflow as tf  # noqa: E402
from huggingface_hub import split_state_dict_into_shards_factory  # noqa: E402
from PIL import Image  # noqa: E402
from safetensors.numpy import save_file  # noqa: E402

import record_models  # noqa: E402

FOLDER = Path(__file__).parent / "fixtures"
M = np.array([[1, 2, 3], [4, 5, 6]])
Expected = dict[str, Any]


def arrays() -> None:
    for version in (1, 2, 3):
        for order in "CF":
            for name, endian in {"little": "<", "big": ">"}.items():
                with (FOLDER / f"m_{version}_{order}_{name}.npy").open("wb") as file:
                    np.lib.format.write_array(file, np.asarray(M, endian + "f4", order=order), (version, 0))
    types = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
    kinds: Expected = {
        name + code: M.astype(endian + code) for code in types for name, endian in (("l", "<"), ("b", ">"))
    }
    cube = np.asfortranarray(np.arange(2 * 70 * 3, dtype=np.int16).reshape(2, 70, 3) - 200)
    others = {"bool": M % 2 == 1, "scalar": np.float32(3), "empty": np.zeros((0, 3), "f4"), "cube": cube}
    np.savez(FOLDER / "kinds.npz", **kinds, **others, **{"größe/x": np.array([2**40])})
    np.savez_compressed(FOLDER / "compressed.npz", a=np.zeros(1000, "f4"), b=np.array([1, 2, 3], "f4"))
    np.savez(FOLDER / "refused.npz", complex=np.zeros(2, "c8"), text=np.array(["a"]), fields=np.zeros(1, "f4,i4"))
    tensors = {code: M.astype(code) for code in types} | {"bf16": M.astype(ml_dtypes.bfloat16), "bool": M % 2 == 1}
    save_file(tensors | {"empty": np.zeros((0, 3), "f4")}, FOLDER / "kinds.safetensors", {"note": 'a "é"\n'})


def unusual_arrays() -> None:
    """Every code of each 8-bit real with its value, and arrays that weft cannot load beside one that it can."""
    tensors: Expected = {"complex": np.zeros(2, "c8")}
    for name in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"):
        codes = np.arange(256, dtype="u1").view(getattr(ml_dtypes, f"float8_{name}"))
        tensors |= {name: codes, f"{name}/wide": codes.astype("f4")}
    save_file(tensors, FOLDER / "float8.safetensors")
    np.savez(
        FOLDER / "mixed.npz",
        complex=np.zeros(2, "c16"),
        dates=np.array(["2020-01-01"], "M8[D]"),
        fields=np.zeros((2, 1), [("a']\"", "f4", (2,)), ("[b", [("c", "i4")])]),
        m=M.astype("f4"),
        names=np.array(["cat", "dog", "eel"]),
        objects=np.array({"a": 1}),
    )


def shards() -> None:
    folder = FOLDER / "shards"
    folder.mkdir()
    weights: Expected = {"z/w": M.astype(ml_dtypes.float8_e4m3fn), "z_1/count": np.array(7)}
    split = split_state_dict_into_shards_factory(
        weights,
        get_storage_size=lambda array: array.nbytes,
        filename_pattern="model{suffix}.safetensors",
        max_shard_size=8,
    )
    for file, names in split.filename_to_tensors.items():
        save_file({name: weights[name] for name in names}, folder / file, {"format": "np"})
    index = {"metadata": split.metadata, "weight_map": split.tensor_to_filename}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index, indent=2) + "\n")


def records() -> None:
    lists = tf.train.Features(
        feature={
            "image": tf.train.Feature(bytes_list=tf.train.BytesList(value=[b"\x00\xff\x01\x00"])),
            "words": tf.train.Feature(bytes_list=tf.train.BytesList(value=[b"a", b"", b"bc"])),
            "m": tf.train.Feature(float_list=tf.train.FloatList(value=M.flatten() / 2)),
            "ids": tf.train.Feature(int64_list=tf.train.Int64List(value=[-1, 2**40, 0])),
            "none": tf.train.Feature(int64_list=tf.train.Int64List()),
        }
    )
    example = tf.train.Example(features=lists).SerializeToString(deterministic=True)
    (FOLDER / "example.pb").write_bytes(example)
    for name, contents in {"ab": [b"ab", b""], "examples": [example, example]}.items():
        for kind in ("", "GZIP", "ZLIB"):
            with tf.io.TFRecordWriter(str(FOLDER / f"{name}_{kind.lower() or 'plain'}.tfrecord"), kind) as writer:
                for record in contents:
                    writer.write(record)
    numbers = bytes.fromhex("00000C01 00000002 00000007 00000102")
    (FOLDER / "numbers.idx").write_bytes(numbers)
    (FOLDER / "zipped.idx.gz").write_bytes(gzip.compress(numbers[:9], mtime=0) + gzip.compress(numbers[9:], mtime=0))
    planes = (np.arange(3072) // 7).astype("u1").tobytes()
    (FOLDER / "cifar.bin.gz").write_bytes(gzip.compress(b"\x03" + planes + b"\x09" + planes[::-1], mtime=0))


def interlaced_png(pixels: Any) -> bytes:
    """Pillow cannot write Adam7."""
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
    rows = b"".join(b"\0" + row.tobytes() for y, x, dy, dx in passes for row in pixels[y::dy, x::dx])
    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 8, 2, 0, 0, 1)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks
    )


def images(random: np.random.Generator) -> Expected:
    pixels = random.integers(0, 256, (9, 13, 4), np.uint8)
    rgb = Image.fromarray(pixels[..., :3])
    Image.fromarray(pixels).save(FOLDER / "RGBA.png")
    Image.fromarray(pixels).convert("LA").save(FOLDER / "LA.png")
    Image.fromarray(pixels[..., 0].astype("u2") * 256 + pixels[..., 1]).save(FOLDER / "deep.png")
    rgb.quantize(11).save(FOLDER / "palette.png", transparency=3)
    (FOLDER / "interlaced.png").write_bytes(interlaced_png(pixels[..., :3]))
    for mode in ("RGB", "L", "1"):
        rgb.convert(mode).save(FOLDER / f"{mode}.png")
    for mode in ("RGB", "L", "CMYK"):
        rgb.convert(mode).save(FOLDER / f"{mode}.jpg")
    rgb.save(FOLDER / "progressive.jpg", progressive=True)

    expected: Expected = {"image": pixels[..., :3]}
    for path in FOLDER.glob("*.png"):
        expected |= {f"{path.name}/{c}": tf.io.decode_png(path.read_bytes(), c) for c in (1, 3)}
        expected[f"{path.name}/4"] = (
            np.array(Image.open(path).convert("RGBA"))
            if path.stem != "deep"
            else tf.io.decode_png(path.read_bytes(), 4)
        )
    for path in FOLDER.glob("*.jpg"):
        expected[f"{path.name}/3"] = tf.io.decode_jpeg(path.read_bytes(), 3, dct_method="INTEGER_ACCURATE")
    expected["RGB.jpg/1"] = tf.io.decode_jpeg((FOLDER / "RGB.jpg").read_bytes(), 1, dct_method="INTEGER_ACCURATE")
    return expected | changed_images(pixels[..., :3])


def changed_images(image: Any) -> Expected:
    expected = {
        "crop": tf.image.crop_to_bounding_box(image, 2, 5, 4, 8),
        "crop_or_pad": tf.image.resize_with_crop_or_pad(image, 12, 8),
        "left_right": tf.image.flip_left_right(image),
        "up_down": tf.image.flip_up_down(image),
    }
    for method in ("bilinear", "nearest", "bicubic"):
        for antialias in (False, True):
            expected[f"{method}/{antialias:d}"] = tf.cast(
                tf.image.resize(image, (4, 17), method, antialias=antialias), "float32"
            )
    for kind, pixels in {"bytes": image, "floats": (image / 255).astype("f4")}.items():
        expected[f"brightness/{kind}"] = tf.image.adjust_brightness(pixels, 0.2)
        expected[f"contrast/{kind}"] = tf.image.adjust_contrast(pixels, 1.5)
        expected[f"saturation/{kind}"] = tf.image.adjust_saturation(pixels, 1.7)
        expected[f"hue/{kind}"] = tf.image.adjust_hue(pixels, -0.3)
    return expected


def sounds(random: np.random.Generator) -> Expected:
    sound = random.uniform(-1, 1, (41, 2)) * np.geomspace(0.001, 1, 41)[:, None]
    expected: Expected = {}
    for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ALAW", "ULAW"):
        soundfile.write(FOLDER / f"{subtype}.wav", sound, 8000, subtype)
    for container in ("WAVEX", "RF64"):
        soundfile.write(FOLDER / f"{container}.wav", sound, 8000, "PCM_24", format=container)
    for path in FOLDER.glob("*.wav"):
        expected[path.name] = soundfile.read(path, dtype="float32")[0]
    with wave.open(str(FOLDER / "mono.wav"), "wb") as mono:
        mono.setparams((1, 2, 16000, 0, "NONE", ""))
        mono.writeframes(random.integers(-20000, 20000, 800, np.int16).tobytes())
    signal = tf.audio.decode_wav((FOLDER / "mono.wav").read_bytes()).audio[:, 0]
    for name, (length, step, fft) in {"stft": (400, 160, None), "odd_stft": (33, 100, 77)}.items():
        spectrum = tf.signal.stft(signal, length, step, fft)
        expected[name] = np.stack([np.real(spectrum), np.imag(spectrum)], -1)
    weights = tf.signal.linear_to_mel_weight_matrix(20, 257, 16000, 80, 7600)
    return expected | {"log_mel": tf.math.log(tf.abs(tf.signal.stft(signal, 400, 160)) @ weights + 1e-6)}


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    random = np.random.default_rng(1)
    arrays()
    unusual_arrays()
    shards()
    records()
    expected = images(random) | sounds(random) | record_models.tiny_models(FOLDER)
    np.savez_compressed(FOLDER / "expected.npz", **{name: np.asarray(expected[name]) for name in sorted(expected)})
    (FOLDER / "tokens.json").write_text(json.dumps(record_models.tokenized(FOLDER)) + "\n")


if __name__ == "__main__":
    main()
