"""Rewrites images/, and what Pillow reads in each: pip install pillow numpy && python record_images.py

All contents are made up here. What Pillow reads but cannot write is put together by hand.
"""

import io
import shutil
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

FOLDER = Path(__file__).parent / "images"
HEIGHT, WIDTH = 9, 13


def encoded(image: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def exif(orientation: int, order: str = ">") -> bytes:
    tags = Image.Exif()
    tags.endian = order
    tags[271], tags[274] = "maker", orientation
    return bytes(tags.tobytes())


def png_chunk(name: bytes, contents: bytes) -> bytes:
    return struct.pack(">I", len(contents)) + name + contents + struct.pack(">I", zlib.crc32(name + contents))


def png(bits: int, colour_type: int, rows: Any) -> bytes:
    header = struct.pack(">IIBBBBB", WIDTH, HEIGHT, bits, colour_type, 0, 0, 0)
    pixels = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    return b"\x89PNG\r\n\x1a\n" + png_chunk(b"IHDR", header) + png_chunk(b"IDAT", pixels) + png_chunk(b"IEND", b"")


def packed(indices: Any, bits: int) -> Any:
    return np.packbits(np.unpackbits(indices[..., None], -1)[..., -bits:].reshape(HEIGHT, -1), -1)


def padded(rows: Any) -> bytes:
    return b"".join(row.tobytes() + bytes(-row.nbytes % 4) for row in rows)


def bmp(
    bits: int, rows: bytes, compression: int = 0, table: bytes = b"", size: int = 40, height: int = HEIGHT
) -> bytes:
    if size == 12:
        info = struct.pack("<IHHHH", size, WIDTH, height, 1, bits)
    else:
        info = struct.pack("<IiiHHI20x", size, WIDTH, height, 1, bits, compression)
    info = (info + table).ljust(size, b"\0")
    return b"BM" + struct.pack("<I4xI", 14 + len(info) + len(rows), 14 + len(info)) + info + rows


def bitmaps(pixels: Any, indices: Any, palette: Image.Image) -> dict[str, bytes]:
    colours = pixels.tobytes()[:64]
    words = np.ascontiguousarray(pixels[..., :2]).view("<u2")
    nibbles = padded(packed(indices, 4))
    runs8 = b"".join(bytes([4, row[0], 0, 5, *row[1:6], 0, 4, row[6], 0, 0]) for row in indices)
    runs4 = b"".join(bytes([7, row[0], 0, 6, *row[1:4], 0, 0, 0]) for row in packed(indices, 4))
    files = {f"{mode}.bmp": encoded(Image.fromarray(pixels).convert(mode), "BMP") for mode in ("RGB", "RGBA", "L", "1")}
    return files | {
        "palette.bmp": encoded(palette, "BMP"),
        "top_down4.bmp": bmp(4, nibbles, table=colours, height=-HEIGHT),
        "os2.bmp": bmp(4, nibbles, table=colours[:48], size=12),
        "runs8.bmp": bmp(8, runs8 + b"\0\1", 1, colours.ljust(1024, b"\0")),
        "runs4.bmp": bmp(4, runs4 + b"\0\1", 2, colours),
        "555.bmp": bmp(16, padded(words)),
        "565.bmp": bmp(16, padded(words), 3, struct.pack("<3I", 0xF800, 0x7E0, 0x1F)),
        "alpha56.bmp": bmp(32, padded(pixels), 3, struct.pack("<4I", 0xFF000000, 0xFF0000, 0xFF00, 0xFF), 56),
        "alpha124.bmp": bmp(32, padded(pixels), 3, struct.pack("<4I", 0xFF0000, 0xFF00, 0xFF, 0xFF000000), 124),
    }


def gifs(palette: Image.Image) -> dict[str, bytes]:
    transparent = encoded(palette, "GIF", transparency=3, comment="made up")
    size = struct.pack("<HH", WIDTH, HEIGHT)
    inset = transparent.replace(size, struct.pack("<HH", 17, 12), 1).replace(b",\0\0\0\0" + size, b",\3\0\1\0" + size)
    frames = [ImageOps.flip(palette)]
    return {
        "transparent.gif": transparent,
        "inset.gif": inset,
        "interlaced.gif": encoded(palette.resize((17, 19)), "GIF", interlace=True),
        "animated.gif": encoded(palette, "GIF", save_all=True, append_images=frames, include_color_table=True),
    }


def webps(pixels: Any) -> dict[str, bytes]:
    rgba = Image.fromarray(pixels)
    inset = Image.new("RGBA", (19, 14))
    inset.paste(rgba, (4, 2))
    frames = [ImageOps.flip(inset)]
    return {
        "lossy.webp": encoded(rgba.convert("RGB"), "WEBP"),
        "lossy_alpha.webp": encoded(rgba, "WEBP"),
        "lossless.webp": encoded(rgba, "WEBP", lossless=True),
        "animated.webp": encoded(inset, "WEBP", save_all=True, append_images=frames),
        "animated_lossless.webp": encoded(inset, "WEBP", save_all=True, append_images=frames, lossless=True),
    }


def turned(rgb: Image.Image, palette: Image.Image) -> dict[str, bytes]:
    files = {f"turn{n}.jpg": encoded(rgb, "JPEG", exif=exif(n, "><"[n % 2]), optimize=True) for n in range(1, 9)}
    plain = encoded(rgb, "PNG")
    return files | {
        "turn6.png": encoded(palette, "PNG", exif=exif(6)),
        "turn8_late.png": plain[:-12] + png_chunk(b"eXIf", exif(8, "<")[6:]) + plain[-12:],
        "turn7.webp": encoded(rgb, "WEBP", exif=exif(7), lossless=True),
    }


def read_by_pillow(name: str, contents: bytes) -> dict[str, Any]:
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(contents)))
    modes = ("RGB",) if name.endswith(".jpg") else ("RGB", "RGBA", "LA")
    arrays = {f"{name}/{mode}": np.array(image.convert("RGBA").convert(mode)) for mode in modes}
    return arrays | ({f"{name}/raw": np.array(image)[..., None]} if image.mode in ("P", "L") else {})


def main() -> None:
    random = np.random.default_rng(1)
    pixels = random.integers(0, 256, (HEIGHT, WIDTH, 4), np.uint8)
    deep = random.integers(0, 1 << 16, (HEIGHT, WIDTH, 4), np.uint16)
    indices = pixels[..., 0] % 16
    palette = Image.fromarray(indices)
    palette.putpalette(pixels.tobytes()[:48])

    files = bitmaps(pixels, indices, palette) | gifs(palette) | webps(pixels)
    files |= turned(Image.fromarray(pixels[..., :3]), palette)
    for bits in (1, 2, 8):
        files[f"palette{bits}.png"] = encoded(palette.point(list(range(1 << bits)) * (256 >> bits)), "PNG", bits=bits)
    expected: dict[str, Any] = {}
    for name, contents in files.items():
        expected |= read_by_pillow(name, contents)

    # Pillow scales some of these, so the numbers that went in are the measure.
    shallow = np.arange(HEIGHT * WIDTH, dtype=np.uint16).reshape(HEIGHT, WIDTH)
    for name, contents, numbers in [
        ("deep.png", encoded(Image.fromarray(deep[..., 0]), "PNG"), deep[..., :1]),
        ("shallow.png", encoded(Image.fromarray(shallow), "PNG"), shallow[..., None]),
        ("grey4.png", png(4, 0, packed(indices, 4)), indices[..., None]),
    ]:
        files[name], expected[f"{name}/raw"] = contents, numbers
    files["deep_RGBA.png"], expected["deep_RGBA.png/raw3"] = png(16, 6, deep.astype(">u2")), deep[..., :3].astype("f4")

    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    for name, contents in files.items():
        (FOLDER / name).write_bytes(contents)
    np.savez_compressed(FOLDER / "expected.npz", **expected)


if __name__ == "__main__":
    main()
