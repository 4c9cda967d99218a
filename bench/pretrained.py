"""Checks BERT and GPT-2 against the transformers library, and times them at batch 1 beside their peers."""

import argparse
import statistics
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import torch
import transformers

import report
from contestants import BenchmarkError, PythonPeer, Server, use_threads
from peers.published import load

SENTENCES = [
    "The capital of France is [MASK].",
    "Café au lait is served in a [MASK] in São Paulo.",
    "THE QUICK BROWN FOX JUMPS OVER THE LAZY [MASK]!",
    "東京 is the capital of [MASK], and 北京 of China.",
    "Ångström, Dvořák and Müller weren't at the [MASK]'s naïve première.",
    "서울은 한국의 [MASK]입니다. こんにちは、世界。",
    "It costs $1,299.99 (about €1 200) — a [MASK] price…",
    "[MASK] antidisestablishmentarianism\tis  [MASK]\nto spell 🙂",
    "Ο Σωκράτης и Толстой were both [MASK].",
    " ".join(["She walked to the [MASK] and bought some bread, as she did every morning."] * 30),
]
PROMPTS = [
    "The meaning of life is",
    "Once upon a time, in São Paulo,",
    "def fibonacci(n):\n    ",
    "東京は",
    "It's 9 o'clock and",
]
TIMED = [("bert", 9), ("bert", 32), ("bert", 128), ("gpt2", 32), ("gpt2", 512)]
TOLERANCE = 1e-3


def require(holds: bool, problem: str) -> None:
    if not holds:
        raise BenchmarkError(problem)


def check_bert(weft: Server, folder: str) -> None:
    tokenizer, model, largest = transformers.AutoTokenizer.from_pretrained(folder), load("bert", folder), 0.0
    for sentence in SENTENCES:
        ids = tokenizer(sentence).input_ids
        require(weft.ask("tokenize", sentence)[0] == ids[1:-1], f"WordPiece differs on {sentence!r}")
        places = list(range(0, len(ids), 1 + len(ids) // 64))
        expected = model(torch.tensor([ids])).logits[0, places].numpy().ravel()
        largest = np.max([largest, np.abs(weft.ask("bert", ids, places) - expected).max()])
    require(largest <= TOLERANCE, f"BERT's logits differ by {largest}")
    print(f"BERT: the logits of {len(SENTENCES)} texts are within {largest:.1e} of the transformers library's")


def check_gpt2(weft: Server, folder: str) -> None:
    tokenizer, model = transformers.AutoTokenizer.from_pretrained(folder), load("gpt2", folder)
    for text in PROMPTS + SENTENCES:
        require(weft.ask("tokenize", text)[1] == tokenizer(text).input_ids, f"the byte pairs differ on {text!r}")
    for prompt in PROMPTS:
        (ids,) = model.generate(**tokenizer(prompt, return_tensors="pt"), do_sample=False, max_new_tokens=40)
        require(
            weft.ask("continue", tokenizer(prompt).input_ids, len(ids)) == ids.tolist(),
            f"GPT-2 continues {prompt!r} differently",
        )
    print(f"GPT-2: the greedy texts of {len(PROMPTS)} prompts are the same")


def time_row(weft: Server, peers: list[PythonPeer], model: str, folder: str, length: int, rounds: int) -> str:
    ids, places = np.random.default_rng(1).integers(1000, 20000, length).tolist(), [length // 2]
    weft_logits = np.array(weft.ask(model, ids, places))
    for peer in peers:
        for peer_logits in peer.ask("load_published", model, folder, ids, places):
            require(np.abs(weft_logits - peer_logits).max() <= TOLERANCE, f"{model}: {peer.name} disagrees with weft")
    turns = [[seconds for runner in (weft, *peers) for seconds in runner.ask("time", 0.3)] for _ in range(rounds)]
    by_weft, *by_peers = (statistics.median(form) for form in zip(*turns, strict=True))
    return report.row(
        f"{model}, {length} tokens",
        *(f"{seconds * 1e3:.1f}" for seconds in (by_weft, *by_peers)),
        f"{min(by_peers) / by_weft:.2f}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench pretrained", description=__doc__)
    for name in ("build", "bert", "gpt2"):
        parser.add_argument(name, help=argparse.SUPPRESS)
    parser.add_argument("--rounds", type=int, default=7, help="how many turns each gets; 0 only checks")
    parser.add_argument("--threads", type=int, default=2, help="how many each may use")
    arguments = parser.parse_args()
    use_threads(arguments.threads)
    build, folders = Path(arguments.build).resolve(), {"bert": arguments.bert, "gpt2": arguments.gpt2}
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with ExitStack() as stack:
        command = [str(build / "examples/pretrained/weft_pretrained"), *folders.values()]
        weft = stack.enter_context(closing(Server("weft", command, build / "peers.log")))
        check_bert(weft, folders["bert"])
        check_gpt2(weft, folders["gpt2"])
        if arguments.rounds < 1:
            return
        peers = [
            stack.enter_context(closing(PythonPeer(name, f"published.{name}", arguments.threads, build / "peers.log")))
            for name in ("Torch", "OnnxRuntime")
        ]
        print(report.heading("milliseconds", "weft", "PyTorch", "torch.compile", "ONNX Runtime", "ratio"))
        for model, length in TIMED:
            print(time_row(weft, peers, model, folders[model], length, arguments.rounds), flush=True)


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(str(error))
