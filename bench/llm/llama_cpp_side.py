"""llama.cpp as a process with the commands of server.cpp, or as the maker of its own quantized files."""

import ctypes
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import diskcache  # noqa: F401  These are llama_cpp's own imports, whose memory is not llama.cpp's.
import jinja2  # noqa: F401
import numpy as np

CONTEXT = 1792


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def quantize(source: str, target: str, kind: str) -> None:
    import llama_cpp

    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind}")
    sys.exit(llama_cpp.llama_model_quantize(source.encode(), target.encode(), ctypes.byref(settings)))


def serve(file: str, attention: str) -> None:
    import llama_cpp

    interpreter_bytes, threads = resident_bytes(), int(os.environ["OMP_NUM_THREADS"])
    # Without mmap, weights that it repacks are resident only once.
    model: Any = llama_cpp.Llama(
        file,
        n_ctx=CONTEXT,
        n_threads=threads,
        n_threads_batch=threads,
        flash_attn=attention == "flash",
        use_mmap=False,
        verbose=False,
    )
    for line in sys.stdin:
        command, *arguments = json.loads(line)
        if command == "interpreter_bytes":
            print(interpreter_bytes, flush=True)
            continue
        model.n_tokens, ids, *path = arguments
        start = time.perf_counter()
        for part in [ids] if command == "prompt" else [[token] for token in ids]:
            model.eval(part)
            if command == "logits":
                with open(path[0], "ab") as logits:
                    np.ctypeslib.as_array(llama_cpp.llama_get_logits_ith(model.ctx, -1), [model.n_vocab()]).tofile(
                        logits
                    )
        print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    quantize(*sys.argv[2:]) if sys.argv[1] == "quantize" else serve(*sys.argv[2:])
