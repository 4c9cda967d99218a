"""Rewrites tokenizers/ with Hugging Face's library: pip install tokenizers && python record_tokenizers.py

Each tiny tokenizer is trained here, on made-up text, and has the steps of the family that it is named after.
"""

import json
import shutil
from pathlib import Path
from typing import Any

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, processors, trainers
from tokenizers import pre_tokenizers as splitters

FOLDER = Path(__file__).parent / "tokenizers"
TEXTS = [
    "The capital of France is [MASK].",
    "Héllo, WORLD! it's they'RE we do not  know   \n\n  why\ttab ",
    "x = f(12345) + 3.14; // a-b--c ab abc\r\n",
    "<s>user\nHi  <mask> there</s> \n<s> ab_ab ab. HELLO<mask",
    "東京は 한국어 \u1112\u1161\u11ab 가\u11a7 İstanbul ΟΔΥΣΣΕΥΣ ﬁ ½ ² e\u0301 o\u0302\u0323 🙂👍🏽",
    " zero\u200bwidth no\u00a0break nul\u0000 \ufffd \u0085\u3000 ▁mark \u32ff a\u0d3b\u2e43b",
    "a" * 101 + " " + "a" * 100,
    " ",
    "",
]
SPECIAL = ["<unk>", "<s>", "</s>"]
LLAMA_3_WORD = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def trained(model: Any, normalizer: Any, splitter: Any, decoder: Any, size: int, **options: Any) -> Any:
    tokenizer = Tokenizer(model)
    tokenizer.normalizer, tokenizer.pre_tokenizer, tokenizer.decoder = normalizer, splitter, decoder
    trainer = trainers.BpeTrainer if isinstance(model, models.BPE) else trainers.WordPieceTrainer
    tokenizer.train_from_iterator(
        [*TEXTS[:4], "aaaa"], trainer(vocab_size=size, special_tokens=SPECIAL, show_progress=False, **options)
    )
    return tokenizer


def byte_level(normalizer: Any, splitters_before: list[Any], last: Any, **options: Any) -> Any:
    splitter, alphabet = splitters.Sequence([*splitters_before, last]), splitters.ByteLevel.alphabet()
    return trained(models.BPE(**options), normalizer, splitter, decoders.ByteLevel(), 300, initial_alphabet=alphabet)


def smollm() -> Any:
    return byte_level(None, [splitters.Digits(individual_digits=True)], splitters.ByteLevel(add_prefix_space=False))


def roberta() -> Any:
    tokenizer = byte_level(None, [], splitters.ByteLevel(add_prefix_space=True))
    tokenizer.add_special_tokens([AddedToken("<mask>", lstrip=True), AddedToken("</s>", rstrip=True)])
    tokenizer.add_tokens([AddedToken("ab", single_word=True), "  ", "東京"])
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 1))
    return tokenizer


def llama_3() -> Any:
    words = splitters.Split(Regex(LLAMA_3_WORD), "isolated")
    spelling = splitters.ByteLevel(add_prefix_space=False, use_regex=False)
    file = json.loads(byte_level(normalizers.NFC(), [words], spelling, ignore_merges=True).to_str())
    del file["model"]["merges"][-20:]  # so that some tokens are found only as whole words
    tokenizer = Tokenizer.from_str(json.dumps(file))
    first = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 1)])
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), first])
    return tokenizer


def with_fallback(normalizer: Any, splitter: Any) -> Any:
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    model = models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True)
    file = json.loads(trained(model, normalizer, splitter, decoders.Sequence(steps), 100).to_str())
    vocabulary = file["model"]["vocab"]
    for byte in range(256):
        if byte not in b"\xe4\xe6":  # so that two Chinese characters are unknown
            vocabulary[f"<0x{byte:02X}>"] = len(vocabulary)
    return Tokenizer.from_str(json.dumps(file))


def llama_2() -> Any:
    return with_fallback(normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]), None)


def mistral() -> Any:
    return with_fallback(None, splitters.Metaspace(prepend_scheme="first", split=False))


def bert() -> Any:
    model = models.WordPiece(unk_token="<unk>")
    tokenizer = trained(model, normalizers.BertNormalizer(), splitters.BertPreTokenizer(), decoders.WordPiece(), 130)
    tokenizer.add_special_tokens(["[MASK]"])
    tokenizer.add_tokens([AddedToken("Hello", normalized=True)])
    tokenizer.post_processor = processors.BertProcessing(("</s>", 2), ("<s>", 1))
    tokenizer.enable_truncation(4)
    tokenizer.enable_padding(length=64)
    return tokenizer


def other_steps() -> Any:
    cleaning = [normalizers.NFKD(), normalizers.StripAccents(), normalizers.Lowercase(), normalizers.Strip()]
    splitting = [
        splitters.Metaspace(prepend_scheme="first"),
        splitters.Split("-", "merged_with_previous"),
        splitters.Split(Regex(r"[^\n]+"), "removed", invert=True),
        splitters.Punctuation("contiguous"),
        splitters.Digits(),
        splitters.CharDelimiterSplit("w"),
    ]
    normalizer = normalizers.Sequence([*cleaning, normalizers.Replace(Regex(" {2,}"), " ")])
    return trained(models.BPE(unk_token="<unk>"), normalizer, splitters.Sequence(splitting), decoders.Metaspace(), 100)


def affixes() -> Any:
    marks = {"continuing_subword_prefix": "##", "end_of_word_suffix": "</w>"}
    return trained(models.BPE(), normalizers.NFKC(), splitters.Whitespace(), None, 170, **marks)


def recorded(tokenizer: Any, text: str) -> dict[str, Any]:
    tokenizer.encode_special_tokens = True
    plain = tokenizer.encode(text, add_special_tokens=False).ids
    tokenizer.encode_special_tokens = False
    ids = tokenizer.encode(text, add_special_tokens=False).ids
    return {
        "text": text,
        "ids": ids,
        "plain": plain,
        "with_template": tokenizer.encode(text).ids,
        "decoded": tokenizer.decode(ids, skip_special_tokens=False),
        "without_special": tokenizer.decode(ids, skip_special_tokens=True),
        "reversed": tokenizer.decode(ids[::-1], skip_special_tokens=False),
    }


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    expected = {}
    for make in (smollm, roberta, llama_3, llama_2, mistral, bert, other_steps, affixes):
        path = FOLDER / f"{make.__name__}.tokenizer.json"
        file = json.loads(make().to_str())
        if make in (smollm, llama_2):  # as older releases wrote them
            file["model"]["merges"] = [" ".join(pair) for pair in file["model"]["merges"]]
            del file["model"]["type"]
        path.write_text(json.dumps(file, ensure_ascii=False, separators=(",", ":")) + "\n", encoding="utf-8")
        tokenizer = Tokenizer.from_file(str(path))
        tokenizer.no_truncation()
        tokenizer.no_padding()
        expected[make.__name__] = {
            "size": tokenizer.get_vocab_size(),
            "samples": [recorded(tokenizer, text) for text in TEXTS],
        }
    (FOLDER / "expected.json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
