"""The command line."""

import argparse
import json
import re
import sys
from pathlib import Path
from typing import Any

from .errors import Refusal
from .importing import import_model
from .loading import load


def dim_option(text: str) -> tuple[str, str]:
    name, _, size = text.rpartition("=")
    if not name or not re.fullmatch(r"[0-9]{1,15}|\.\.[1-9][0-9]{0,14}", size):
        raise argparse.ArgumentTypeError("write NAME=SIZE or NAME=..BOUND")
    return name, size


def constant_option(text: str) -> tuple[str, Any]:
    name, _, value = text.rpartition("=")
    try:
        return name, json.loads(value)
    except ValueError:
        raise argparse.ArgumentTypeError("write INPUT=NUMBER or INPUT=[1,2]") from None


def main() -> None:
    parser = argparse.ArgumentParser(prog="weft-import", description="Turns an ONNX model into weft code and weights.")
    parser.add_argument("model", type=Path, help="an .onnx file")
    parser.add_argument("--name", required=True, help="of the namespace, and of NAME.hpp and NAME.safetensors")
    parser.add_argument("--output", type=Path, default=Path(), metavar="FOLDER", help="by default the current one")
    repeated: dict[str, Any] = {"action": "append", "default": []}
    parser.add_argument(
        "--dim", type=dim_option, **repeated, metavar="NAME=SIZE", help="fix a symbolic size, or bound it as NAME=..512"
    )
    parser.add_argument(
        "--constant",
        type=constant_option,
        **repeated,
        metavar="INPUT=VALUE",
        help="fix an input, which is then not fed",
    )
    parser.add_argument("--check", action="store_true", help="build the result, and compare it with ONNX Runtime")
    parser.add_argument(
        "--inputs", type=Path, metavar="FILE.npz", help="arrays by name for --check, in place of random ones"
    )
    options = parser.parse_args()
    if options.inputs and not options.check:
        parser.error("--inputs needs --check")
    try:
        model, constants = load(options.model), dict(options.constant)
        imported = import_model(model, options.name, dict(options.dim), constants)
        imported.write(options.output)
        print(f"Wrote {options.output / options.name}.hpp and {options.name}.safetensors.", flush=True)
        if options.check:
            from .check.comparison import check

            check(options.model, imported, options.output, options.inputs)
    except (Refusal, OSError) as refusal:
        sys.exit(f"weft: import: {options.model}: {refusal}")
