"""The published models that are imported, as ONNX files. Each is downloaded or exported once."""

import subprocess
import sys
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

random = np.random.default_rng(0)


@dataclass
class Model:
    title: str
    make: Callable[[Path], None]  # writes the file
    feeds: dict[str, Any]
    dims: dict[str, str] = field(default_factory=dict)
    constants: dict[str, Any] = field(default_factory=dict)
    carried: dict[str, int] = field(default_factory=dict)  # for an input that is a stream's state, the output


def normal(*shape: int) -> Any:
    return random.standard_normal(shape, dtype="float32")


def from_hub(file: str) -> Callable[[Path], None]:
    def download(path: Path) -> None:
        from huggingface_hub import hf_hub_download

        path.write_bytes(Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", file)).read_bytes())

    return download


def exported(title: str, load: Callable[[], Any], *shape: int, dynamo: bool = True) -> Model:
    """PyTorch has two exporters."""

    def export(path: Path) -> None:
        import torch

        options = {"external_data": False, "verbose": False} if dynamo else {}
        torch.onnx.export(load().eval(), (torch.zeros(shape),), path, input_names=["x"], dynamo=dynamo, **options)

    return Model(title, export, {"x": normal(*shape)})


def of_timm(name: str, is_trained: bool = True) -> Callable[[], Any]:
    def load() -> Any:
        import timm

        return timm.create_model(name, pretrained=is_trained)

    return load


def vit() -> Any:
    import transformers

    return transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")


def whisper_encoder() -> Any:
    import transformers

    return transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder


def silero(path: Path) -> None:
    wheels = path.parent / "wheels"
    subprocess.run(
        [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", wheels, "silero-vad"], check=True
    )
    with zipfile.ZipFile(max(wheels.glob("silero_vad*.whl"))) as wheel:
        path.write_bytes(wheel.read("silero_vad/data/silero_vad.onnx"))


SENTENCE = {
    "input_ids": random.integers(1000, 30000, (1, 64)),
    "attention_mask": (np.arange(64) < 60).astype("int64")[None],
    "token_type_ids": np.zeros((1, 64), "int64"),
}
MODELS = {
    "minilm": Model("MiniLM-L6, 64 tokens", from_hub("onnx/model.onnx"), SENTENCE),
    "minilm_quantized": Model("MiniLM-L6, quantized", from_hub("onnx/model_quantized.onnx"), SENTENCE),
    "resnet": exported("ResNet-18", of_timm("resnet18.a1_in1k"), 1, 3, 224, 224, dynamo=False),
    "mobilenet": exported("MobileNetV3-Small", of_timm("mobilenetv3_small_100.lamb_in1k"), 1, 3, 224, 224),
    "vit": exported("ViT-B/16", vit, 1, 3, 224, 224),
    "whisper": exported("Whisper-tiny's encoder", whisper_encoder, 1, 80, 3000, dynamo=False),
    "silero": Model(
        "Silero VAD, 32 ms",
        silero,
        {"input": normal(1, 576) / 4, "state": np.zeros((2, 1, 128), "float32")},
        dims={"input_0": "1", "input_1": "576", "state_1": "1"},
        constants={"sr": 16000},
        carried={"state": 1},
    ),
}
