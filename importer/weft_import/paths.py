"""Where a node or a weight lies in the model, as words of letters, digits and underscores.

All names from a model pass through `words`, so none of its text reaches code or a file's name as it is.
"""

import re
from typing import Any

Path = tuple[str, ...]

MAX_WORDS, MAX_LETTERS = 12, 40
ANONYMOUS = re.compile(r"onnx::.*|(val|const|Constant|ortshared|_v)_.*\d.*|\d+|.*_output_\d+|.*__\d+(:\d+)?", re.DOTALL)


def words(text: str | bytes) -> Path:
    found = re.split(r"[./]", text if isinstance(text, str) else text.decode(errors="replace"))
    cleaned = (re.sub(r"[^A-Za-z0-9]+", "_", word)[:MAX_LETTERS].strip("_") for word in found)
    return tuple(filter(None, cleaned))[-MAX_WORDS:]


def path_of_weight(name: str) -> Path:
    """Empty if the exporter has only numbered it."""
    if not isinstance(name, str) or ANONYMOUS.fullmatch(name):
        return ()
    return words(re.sub(r"(/(ReadVariableOp|read|resource))*:\d+$", "", name))


def path_of_node(proto: Any) -> Path:
    """The module that the node is in."""
    for note in proto.metadata_props:
        if note.key == "pkg.torch.onnx.name_scopes":
            return words("".join(re.findall(r"'([^']*)'", str(note.value))[-2:-1]))
    modules: list[str] = []
    for module in str(proto.name).split("/")[:-1]:
        if modules and module.startswith(modules[-1] + "."):  # PyTorch writes /layer1/layer1.0/conv1/Conv
            modules.pop()
        modules.append(module)
    return words("/".join(modules))
