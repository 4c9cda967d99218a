"""Writes a Llama-family model's config.json as the C++ type that llama.hpp takes."""

import json
import math
import sys
from pathlib import Path
from typing import Any

# Each position of the cache takes addresses, though no memory until it is used.
LONGEST_CONTEXT = 32768
FAMILY = ("llama", "mistral", "qwen2")


class Unsupported(Exception):
    pass


def count(config: dict[str, Any], key: str, default: int | None = None) -> int:
    value = default if config.get(key) is None else config[key]
    if type(value) is not int or not 0 < value < 2**31:
        raise Unsupported(f"{key} must be a positive integer, and is {json.dumps(value)}")
    return value


def real(config: dict[str, Any], key: str, default: float | None = None) -> float:
    value = default if config.get(key) is None else config[key]
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < math.inf:
        raise Unsupported(f"{key} must be a positive number, and is {json.dumps(value)}")
    return float(value)


def rotation(config: dict[str, Any]) -> dict[str, float]:
    """With a rope_context of 0, every pair of channels counts as one that turns seldom."""
    given = config.get("rope_parameters") or config.get("rope_scaling") or {}
    if not isinstance(given, dict):
        raise Unsupported("the rotary embedding's parameters must be an object")
    rope = config | given
    kind = given.get("rope_type", given.get("type", "default"))
    if kind not in ("default", "linear", "llama3") or real(rope, "partial_rotary_factor", 1) != 1:
        supported = "whole rotary embeddings of the types default, linear and llama3"
        raise Unsupported(f"only {supported} are supported, not {json.dumps(given)}")
    by_turns = kind == "llama3"
    sizes = {
        "rope_base": real(rope, "rope_theta", 10000),
        "rope_factor": 1.0 if kind == "default" else real(rope, "factor"),
        "rope_context": real(rope, "original_max_position_embeddings") if by_turns else 0.0,
        "rope_few_turns": real(rope, "low_freq_factor") if by_turns else 1.0,
        "rope_many_turns": real(rope, "high_freq_factor") if by_turns else 4.0,
    }
    if sizes["rope_few_turns"] >= sizes["rope_many_turns"]:
        raise Unsupported("low_freq_factor must be below high_freq_factor")
    return sizes


def context(config: dict[str, Any]) -> int:
    """A sliding window changes nothing while the text fits in it."""
    slides = config["model_type"] == "mistral" or config.get("use_sliding_window")
    window = count(config, "sliding_window", LONGEST_CONTEXT) if slides else LONGEST_CONTEXT
    return min(count(config, "max_position_embeddings", 2048), window, LONGEST_CONTEXT)


def sizes_of(config: Any) -> dict[str, int | float | bool]:
    kind = config.get("model_type") if isinstance(config, dict) else None
    if kind not in FAMILY:
        raise Unsupported(f"its model_type is {json.dumps(kind)}, and not of the Llama family: {', '.join(FAMILY)}")
    if config.get("hidden_act", "silu") not in ("silu", "swish"):
        raise Unsupported(f"its hidden_act is {json.dumps(config['hidden_act'])}, and only silu is supported")
    if config.get("quantization_config"):
        raise Unsupported("its weights are quantized by another library; use the model's unquantized folder")
    width, heads = count(config, "hidden_size"), count(config, "num_attention_heads")
    key_heads, depth = count(config, "num_key_value_heads", heads), count(config, "head_dim", width // heads)
    if heads % key_heads != 0 or depth % 2 != 0:
        raise Unsupported("num_key_value_heads must divide num_attention_heads, and a head's size must be even")
    has_biases = kind == "llama" and bool(config.get("attention_bias"))
    return {
        "words": count(config, "vocab_size"),
        "context": context(config),
        "layers": count(config, "num_hidden_layers"),
        "width": width,
        "inner": count(config, "intermediate_size"),
        "heads": heads,
        "key_heads": key_heads,
        "depth": depth,
        "tied_words": bool(config.get("tie_word_embeddings")),
        "biased_heads": has_biases or kind == "qwen2",
        "biased_output": has_biases,
        "biased_mlp": kind == "llama" and bool(config.get("mlp_bias")),
        "epsilon": real(config, "rms_norm_eps", 1e-6),
    } | rotation(config)


def header_for(folder: Path) -> str:
    """It holds only numbers that have been checked, and no text of the file's."""
    types = {int: "int", float: "double", bool: "bool"}
    sizes = sizes_of(json.loads((folder / "config.json").read_bytes()))
    members = "".join(f"  static constexpr {types[type(v)]} {name} = {json.dumps(v)};\n" for name, v in sizes.items())
    return f"// A model's config.json, as sizes.py writes it.\n#pragma once\n\nstruct model_sizes {{\n{members}}};\n"


def main() -> None:
    folder, header = Path(sys.argv[1]), Path(sys.argv[2])
    try:
        text = header_for(folder)
    except (Unsupported, ValueError) as problem:
        sys.exit(f"{folder / 'config.json'}: {problem}")
    except OSError as problem:
        sys.exit(f"{folder / 'config.json'}: {problem.strerror}")
    if not header.exists() or header.read_text() != text:  # or the model would be compiled again
        header.parent.mkdir(parents=True, exist_ok=True)
        header.write_text(text)


if __name__ == "__main__":
    main()
