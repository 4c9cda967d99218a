"""Writes clothes.onnx: a small residual network for Fashion-MNIST's classes 0 to 4.

Its argument is the data's folder.
"""

import gzip
import sys
from collections import OrderedDict
from pathlib import Path
from typing import Any

import torch
from torch import nn


class Residual(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(16, 16, 3, padding=1)

    def forward(self, x: Any) -> Any:
        return x + self.conv(x).relu()


def read(name: str, header: int) -> Any:
    return torch.tensor(list(gzip.decompress(Path(sys.argv[1], name).read_bytes())[header:]), dtype=torch.uint8)


def main() -> None:
    torch.manual_seed(0)
    labels = read("train-labels-idx1-ubyte.gz", 8).long()
    images = read("train-images-idx3-ubyte.gz", 16).view(-1, 1, 28, 28)[labels < 5] / 255
    parts = {
        "stem": nn.Conv2d(1, 16, 5, stride=2, padding=2),
        "relu": nn.ReLU(),
        "pool": nn.MaxPool2d(2),
        "blocks": nn.Sequential(*(Residual() for _ in range(3))),
        "features": nn.Flatten(),
        "head": nn.Linear(16 * 7 * 7, 5),
    }
    model = nn.Sequential(OrderedDict(parts))
    optimizer = torch.optim.Adam(model.parameters(), 0.003)
    for x, y in zip(images.split(100), labels[labels < 5].split(100), strict=True):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
    names = {"input_names": ["image"], "output_names": ["logits"], "dynamic_axes": {"image": {0: "batch"}}}
    torch.onnx.export(model.eval(), images[:2], Path(__file__).parent / "clothes.onnx", dynamo=False, **names)


if __name__ == "__main__":
    main()
