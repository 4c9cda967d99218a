"""Writes llamas/: tiny Llamas with random weights, their logits, and a loss, from the transformers library."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

FOLDER = Path(__file__).with_name("llamas")
IDS = [5, 1, 30, 7, 7, 22, 0, 13, 36]
SIZES = {
    "vocab_size": 37,
    "hidden_size": 24,
    "intermediate_size": 40,
    "num_hidden_layers": 2,
    "max_position_embeddings": 12,
}
HEADS = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8}
SLOWED = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 64}
MODELS: dict[str, dict[str, Any]] = {
    "tied": {"tie_word_embeddings": True},
    "biased": {
        "attention_bias": True,
        "mlp_bias": True,
        "rope_parameters": {"rope_type": "llama3", "rope_theta": 100.0} | SLOWED,
    },
}


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    for name, settings in MODELS.items():
        model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**SIZES, **HEADS, **settings))
        for weights in model.parameters():
            weights.copy_((torch.randn_like(weights) * 0.25 + (0.5 if weights.ndim == 1 else 0)).bfloat16())
        ids = torch.tensor([IDS])
        result = model.eval().double()(ids, labels=ids)
        model.bfloat16().save_pretrained(FOLDER / name)
        (FOLDER / name / "generation_config.json").unlink()
        np.savez(FOLDER / name / "expected.npz", logits=result.logits[0], loss=result.loss)


if __name__ == "__main__":
    main()
