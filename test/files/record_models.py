"""Tiny models with random weights, and tiny tokenizers, from the transformers and tokenizers libraries."""

from pathlib import Path
from typing import Any

import tokenizers
import torch
import transformers
from safetensors.torch import save_file

TEXTS = [
    "The capital of France is [MASK].",
    "Héllo, WORLD! Ça va? İstanbul, Ångström; ΟΔΥΣΣΕΥΣ straße",
    "東京は日本の首都です。 한국어 mixed中文text",
    "it's they'RE we'll 'quoted' don't  two  spaces   \n\n  indented\ttab ",
    "3.14 + 2,000 = $x^2 `~_ ½ ²  €5 — “so” … ¿qué?",
    "zero\u200bwidth no\u00a0break soft\u00adhyphen bell\u0007 nul\u0000 \ufffd e\u0301 \u2028 \u0085 \u3000 🙂👍🏽",
    "a[MASK]b [mask] [CLS][SEP] <|endoftext|>next <|endoftext",
    "a" * 101 + " " + "a" * 100 + " aaabaaab",
    " ",
    "",
]
IDS = [5, 1, 30, 7, 7, 22, 0, 13, 36]


def tokenized(folder: Path) -> list[dict[str, Any]]:
    uncased, cased = (tokenizers.BertWordPieceTokenizer(lowercase=lower) for lower in (True, False))
    uncased.train_from_iterator([*TEXTS[:5], "aa"], vocab_size=220, min_frequency=1, show_progress=False)
    uncased.save_model(str(folder))
    uncased, cased = (
        tokenizers.BertWordPieceTokenizer(str(folder / "vocab.txt"), lowercase=lower) for lower in (True, False)
    )
    pairs = tokenizers.ByteLevelBPETokenizer()
    pairs.train_from_iterator(TEXTS, 400, 1, False, ["<|endoftext|>"])
    (folder / "pairs").mkdir()
    pairs.save_model(str(folder / "pairs"))
    kinds = {"uncased": uncased, "cased": cased, "pairs": pairs}
    return [
        {"text": text} | {name: kind.encode(text, add_special_tokens=False).ids for name, kind in kinds.items()}
        for text in TEXTS
    ]


def with_random_weights(model: Any, path: Path) -> Any:
    for weights in model.parameters():
        weights.copy_(torch.randn_like(weights) * 0.5)
    untied = {name: value.clone() for name, value in model.state_dict().items()}
    save_file(untied, path)
    return model.eval().double()


def tiny_models(folder: Path) -> dict[str, Any]:
    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    bert_sizes = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 20}
    bert = transformers.BertForMaskedLM(
        transformers.BertConfig(vocab_size=37, max_position_embeddings=16, **bert_sizes)
    )
    gpt2 = transformers.GPT2LMHeadModel(
        transformers.GPT2Config(vocab_size=37, n_positions=16, n_embd=8, n_layer=2, n_head=2)
    )
    models = {
        name: with_random_weights(model, folder / f"{name}.safetensors")
        for name, model in {"bert": bert, "gpt2": gpt2}.items()
    }
    return {name: model(torch.tensor([IDS])).logits[0] for name, model in models.items()}
