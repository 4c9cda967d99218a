"""Writes the API reference with Doxygen, and reports each public name or parameter that lacks its doc comment.

usage: doc_comments.py [path ...]    report only in these folders or files, such as nn or include/weft/ops/shape
"""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

ROOT = Path(__file__).resolve().parents[2]
OUTPUT = ROOT / "build/docs"
OVERLOAD_TEXT = "This is an overloaded member function"  # what @overload becomes
# Doxygen says this of friends and specializations that are in `detail` or `std`.
ABOUT_HIDDEN_NAMES = re.compile(r"no (uniquely )?matching class member found|Internal inconsistency: scope for class")


class Problem(NamedTuple):
    file: str
    line: int
    message: str


def text_of(element: Element | None) -> str:
    return "" if element is None else "".join(element.itertext()).strip()


def comment_of(entity: Element) -> str:
    return text_of(entity.find("briefdescription")) + text_of(entity.find("detaileddescription"))


def problem_at(entity: Element, message: str) -> Problem:
    location = entity.find("location")
    assert location is not None
    file = location.get("file", "")
    return Problem(f"include/{file}" if file.startswith("weft/") else file, int(location.get("line", 1)), message)


def explained(entity: Element, kind: str) -> set[str]:
    """The names after the entity's @param or @tparam commands."""
    names = entity.iterfind(f"detaileddescription//parameterlist[@kind='{kind}']//parametername")
    return {text_of(name) for name in names}


def parameter_problems(function: Element, name: str, is_member: bool) -> Iterator[Problem]:
    documented = explained(function, "param")
    if not documented and (is_member or OVERLOAD_TEXT in comment_of(function)):
        return
    for position, parameter in enumerate(function.iterfind("param"), start=1):
        declared = text_of(parameter.find("declname"))
        if not declared:
            yield problem_at(function, f"{name}: parameter {position} has no name")
        elif declared not in documented:
            yield problem_at(function, f"{name}: no @param {declared}")


def template_problems(entity: Element, name: str) -> Iterator[Problem]:
    declared = re.findall(r"\w+", " ".join(map(text_of, entity.iterfind("templateparamlist/param/*"))))
    for unknown in sorted(explained(entity, "templateparam").difference(declared)):
        yield problem_at(entity, f"{name}: @tparam {unknown} names no template parameter")


def needs_comment(member: Element) -> bool:
    name = text_of(member.find("name"))
    return not (
        member.get("prot") != "public"
        or name.startswith("~")
        or re.search(r"=\s*(default|delete)$", text_of(member.find("argsstring")))
        or (member.get("kind") == "friend" and member.find("param") is None)
    )


def compound_problems(compound: Element) -> Iterator[Problem]:
    """Checks a namespace, a class, a concept or a file, and its members."""
    kind, scope = compound.get("kind"), text_of(compound.find("compoundname"))
    if kind in ("dir", "page") or compound.get("prot", "public") != "public" or scope.endswith(".dox"):
        return
    is_private_file = kind == "file" and "/detail/" in problem_at(compound, "").file
    if not comment_of(compound) and not is_private_file:
        advice = {"file": "lacks `/// @file` and its sentence", "namespace": "is not described in docs/index.dox"}
        yield problem_at(compound, f"{scope} {advice.get(kind or '', 'is not documented')}")
    yield from template_problems(compound, scope)
    members = [member for member in compound.iter("memberdef") if needs_comment(member)]
    # One use of a macro may define several overloads. Its comment reaches only the first.
    commented = {problem_at(member, text_of(member.find("name"))) for member in members if comment_of(member)}
    for member in members:
        name = text_of(member.find("name"))
        qualified = name if kind == "file" else f"{scope}::{name}"
        if comment_of(member):
            yield from template_problems(member, qualified)
            if member.get("kind") == "function":
                yield from parameter_problems(member, qualified, is_member=kind != "namespace")
        elif problem_at(member, name) not in commented:
            yield problem_at(member, f"{qualified} is not documented")


def run_doxygen() -> Iterator[Problem]:
    """Yields Doxygen's warnings: a misnamed @param, an unknown command, a dead reference."""
    shutil.rmtree(OUTPUT, ignore_errors=True)
    OUTPUT.mkdir(parents=True)
    result = subprocess.run(["doxygen", "docs/Doxyfile"], cwd=ROOT, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(result.stderr)
    for file, line, message in re.findall(r"^(.+?):(\d+): (?:warning|error): (.*)", result.stderr, re.MULTILINE):
        if not ABOUT_HIDDEN_NAMES.match(message):
            yield Problem(file.removeprefix(f"{ROOT}/"), int(line), message)


def selected_path(argument: str) -> Path:
    for path in (Path("include/weft", argument), Path(argument)):
        if (ROOT / path).exists():
            return path
    sys.exit(f"There is no {argument}, here or in include/weft.")


def main() -> int:
    paths = [selected_path(argument) for argument in sys.argv[1:]]
    problems = set(run_doxygen())
    compounds = [c for file in OUTPUT.glob("xml/*.xml") for c in ElementTree.parse(file).iterfind("compounddef")]
    if not any(text_of(name) == "matmul" for compound in compounds for name in compound.iterfind(".//memberdef/name")):
        sys.exit("Doxygen did not find weft's functions.")
    for compound in compounds:
        problems.update(compound_problems(compound))
    reported = sorted(p for p in problems if not paths or any(Path(p.file).is_relative_to(path) for path in paths))
    for problem in reported:
        print(f"{problem.file}:{problem.line}: {problem.message}")
    print(f"The reference is in {OUTPUT}/index.html")
    return 1 if reported else 0


if __name__ == "__main__":
    sys.exit(main())
