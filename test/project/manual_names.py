"""Checks that each name in the manual exists in the namespace where the manual puts it, by compiling it.

usage: manual_names.py compiler [flags]

A code span claims the name that it begins with if
  - the name is qualified, as in `nn::relu`; or, in a page that describes the language,
  - `(` or `<` follows it, as in `gather<Axis>(table, indices)`; or
  - the span is only that name, in a table's column that NAME_COLUMN matches.

An unqualified name must be in the namespace that the nearest heading above it gives, such as `layers::`, or else in
`weft`. So write another namespace's name with its own, a member as `.run(...)`, and a foreign name as `tf.pad(...)`.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
# These speak of CMake, of examples or of weft's inside. Only their qualified names are checked.
OTHER_PAGES = {"architecture.md", "building.md", "performance.md", "systems.md", "CONTRIBUTING.md"}
NAME_COLUMN = re.compile(
    r"(Name|Function|Operation|Layer|Optimizer|Schedule|Metric|Initializer|Loss|Cell|Source)(e?s)?"
)
FOREIGN_COLUMN = re.compile(r"TensorFlow|PyTorch|Python|NumPy")
MIN_CLAIMS = 300  # fewer mean that the pages are no longer understood
HEADERS = ["weft", "io", "data", "dlpack", "summary", "tokenizers", "mesh"]
LEADING_NAME = re.compile(r"((?:[a-z_]\w*::)*[a-z_]\w+)($|[(< ])")  # one letter, as in `f(x)`, is an argument


class Claim(NamedTuple):
    page: str
    line: int
    name: str


def weft_namespaces() -> set[str]:
    return set(re.findall(r"@namespace (?:weft::)?(\S+)", (ROOT / "docs/index.dox").read_text()))


def cmake_targets() -> set[str]:
    """They look like names: `weft::compiled`."""
    text = "".join(file.read_text() for file in [ROOT / "CMakeLists.txt", *ROOT.glob("cmake/*.cmake")])
    return {f"weft::{name}" for name in re.findall(r"(?:add_library\(weft::|_weft_add_part\()(\w+)", text)}


def cells_of(row: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", row.strip().strip("|"))]


def spans_in(page: Path) -> Iterator[tuple[int, str, str, str]]:
    """Yields each code span's line, its section's namespace, its column's title if it is in a table, and its text."""
    text = re.sub(r"```.*?```", lambda block: "\n" * block[0].count("\n"), page.read_text(), flags=re.DOTALL)
    namespaces = {0: ""}  # by the level of the heading
    titles: list[str] = []
    for number, line in enumerate(text.splitlines(), start=1):
        if heading := re.match(r"#+ ", line):
            namespaces = {level: name for level, name in namespaces.items() if level < heading.end()}
            if namespace := re.search(r"`([\w:]+::)`", line):
                namespaces[heading.end()] = namespace[1]
        titles = (titles or cells_of(line)) if line.startswith("|") else []
        for title, cell in zip(titles, cells_of(line), strict=False) if titles else [("", line)]:
            for span in re.findall(r"`([^`]+)`", cell):
                yield number, namespaces[max(namespaces)], title, span


def claims_in(page: Path, namespaces: set[str]) -> Iterator[Claim]:
    for line, namespace, title, span in spans_in(page):
        match = LEADING_NAME.match(span)
        if not match or FOREIGN_COLUMN.match(title):
            continue
        name, follower = match.groups()
        if "::" in name:
            if name.split("::")[0] not in namespaces:
                continue
        elif page.name not in OTHER_PAGES and (
            follower in ("(", "<") or (not follower and NAME_COLUMN.fullmatch(title))
        ):
            name = namespace + name
        else:
            continue
        yield Claim(str(page.relative_to(ROOT)), line, "weft::" + name.removeprefix("weft::"))


def program_for(claims: list[Claim]) -> str:
    """The compiler's errors point at the manual's lines."""
    lines = [f"#include <weft/{header}.hpp>" for header in HEADERS]
    for number, claim in enumerate(claims):
        lines += [f'#line {claim.line} "{claim.page}"', f"namespace claim_{number} {{ using ::{claim.name}; }}"]
    return "\n".join(lines) + "\n"


def main() -> int:
    namespaces = weft_namespaces()
    not_names = cmake_targets() | {f"weft::{namespace}" for namespace in namespaces}
    pages = [ROOT / "README.md", *ROOT.glob("CONTRIBUTING.md"), *sorted(ROOT.glob("docs/*.md"))]
    claims = [claim for page in pages for claim in claims_in(page, namespaces) if claim.name not in not_names]
    if len(claims) < MIN_CLAIMS:
        sys.exit(f"Only {len(claims)} names were found in the manual.")
    command = [*sys.argv[1:], "-fsyntax-only", "-x", "c++", "-"]
    result = subprocess.run(command, input=program_for(claims), cwd=ROOT, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        print(f"All {len({claim.name for claim in claims})} names exist.")
        return 0
    errors = [line for line in result.stderr.splitlines() if re.match(r"\S+\.md:[\d:]+ error: ", line)]
    print("\n".join(errors) or result.stderr)
    print("The top of test/project/manual_names.py says how a name is looked up.")
    return 1


if __name__ == "__main__":
    sys.exit(main())
