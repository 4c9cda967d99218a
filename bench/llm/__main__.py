"""Compares the chat example with llama.cpp at each width of weights: speed, memory, and divergence from float32."""

import argparse
import statistics
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import torch
import transformers

import report
from contestants import BenchmarkError, Server, use_threads
from llm.llama_cpp_build import SIDE, LlamaCpp

PEER_TYPES = {"f32": "F32", "bf16": "F16", "int8": "Q8_0", "int4": "Q4_0"}
PROMPT, DECODED, COMPARED = 1500, 64, 256


def texts() -> list[str]:
    """Prose of two kinds, and code."""
    root = Path(__file__).parents[2]
    return [
        topics["execmodel"],
        topics["objects"],
        (root / "LICENSE").read_text(),
        Path(statistics.__file__).read_text()[4000:],
    ]


def divergence(server: Server, samples: list[list[int]], exact: torch.Tensor) -> float:
    """The mean KL divergence of its next-token distributions from the exact ones."""
    parts = []
    for ids in samples:
        with tempfile.NamedTemporaryFile() as file:
            server.ask("logits", 0, ids, file.name)
            parts.append(torch.from_numpy(np.fromfile(file.name, np.float32).reshape(len(ids), -1)))
    return float((exact.exp() * (exact - torch.cat(parts).double().log_softmax(-1))).sum(-1).mean())


def rates(server: Server, ids: list[int]) -> list[float]:
    """In tokens a second: decoding from the start, a prompt, and decoding after that."""
    return [
        DECODED / server.ask("decode", 0, ids[:DECODED]),
        PROMPT / server.ask("prompt", 0, ids[:PROMPT]),
        DECODED / server.ask("decode", PROMPT, ids[PROMPT : PROMPT + DECODED]),
    ]


def peak_megabytes(server: Server) -> float:
    status = Path(f"/proc/{server.process.pid}/status").read_text().split()
    return float(int(status[status.index("VmHWM:") + 1]) * 1024 - server.ask("interpreter_bytes")) / 2**20


def compare(
    servers: list[Server], ids: list[int], samples: list[list[int]], exact: torch.Tensor, rounds: int
) -> list[str]:
    """The first is weft. The peer gets the best of its forms in each column."""
    divergences = [divergence(server, samples, exact) for server in servers]
    turns = [[rates(server, ids) for server in servers] for _ in range(rounds)]
    ours, *theirs = np.median(turns, axis=0)
    memory = [peak_megabytes(server) for server in servers]
    pairs = [*zip(ours, np.max(theirs, axis=0), strict=True), (memory[0], min(memory[1:]))]
    return [
        *(f"{a:.0f} / {b:.0f} = {a / b:.2f}" for a, b in pairs),
        f"{divergences[0]:.1e} / {min(divergences[1:]):.1e}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench llm", description=__doc__)
    for name in ("build", "model"):
        parser.add_argument(name, type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--weights", nargs="+", choices=PEER_TYPES, default=list(PEER_TYPES), help="which widths")
    parser.add_argument(
        "--rounds", type=int, default=3, choices=range(1, 100), metavar="N", help="how many turns each gets"
    )
    parser.add_argument("--threads", type=int, default=2, help="how many each may use")
    arguments = parser.parse_args()
    build, model = arguments.build.resolve(), arguments.model.resolve()
    log = build / "peers.log"
    peer = LlamaCpp(build.parent / "llama_cpp", log)
    use_threads(arguments.threads)

    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    samples = [tokenizer(text[:4000]).input_ids[:COMPARED] for text in texts()]
    ids = tokenizer("".join(text[:4000] for text in texts())).input_ids
    reference = transformers.AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32).requires_grad_(False)
    exact = torch.cat([reference(torch.tensor([sample])).logits[0] for sample in samples]).double().log_softmax(-1)

    print("Each cell is weft / llama.cpp.\n")
    print(
        report.heading(
            "Weights",
            "Decode, tokens/s",
            f"Prompt of {PROMPT:,}, tokens/s",
            "Decode after it",
            "Peak MiB",
            "KL divergence",
        )
    )
    for weights in arguments.weights:
        file = peer.file_for(model, PEER_TYPES[weights])
        commands = [[str(build / f"examples/chat/weft_llm_{weights}"), str(model)]]
        commands += [[*SIDE, "serve", str(file), attention] for attention in ("flash", "plain")]
        with ExitStack() as stack:
            servers = [stack.enter_context(closing(Server(" ".join(command), command, log))) for command in commands]
            cells = compare(servers, ids, samples, exact, arguments.rounds)
        print(report.row(f"{weights} / {PEER_TYPES[weights]}", *cells), flush=True)


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(str(error))
