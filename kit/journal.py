"""What each step has found so far. It outlasts a run, and is the source of the report."""

import json
import threading
import time
from collections import Counter
from dataclasses import asdict, dataclass
from enum import Enum
from pathlib import Path
from typing import Any

EXCERPT_LINES, EXCERPT_COLUMNS = 40, 300


class Verdict(Enum):
    PASSED = "passed"
    BUILT = "built, not run"
    SKIPPED = "skipped"
    FAILED = "FAILED"
    UNFINISHED = "UNFINISHED"


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    note: str = ""
    seconds: float = 0
    output: str = ""

    def entry(self) -> dict[str, Any]:
        return asdict(self) | {"verdict": self.verdict.value, "output": excerpt(self.output)}


def excerpt(text: str) -> str:
    """A compiler's first errors tell the most, and a program's last words."""
    lines = [line[:EXCERPT_COLUMNS] for line in text.strip().splitlines()]
    if len(lines) > EXCERPT_LINES:
        lines[EXCERPT_LINES * 3 // 4 : -EXCERPT_LINES // 4] = ["..."]
    return "\n".join(lines)


class Journal:
    """Each change is written at once, so a run that is killed leaves its report too."""

    def __init__(self, folder: Path, edition: str) -> None:
        """The edition tells one content of the kit from another."""
        self.file, self.report, self.edition = folder / "journal.json", folder / "report.md", edition
        self.lock = threading.Lock()
        earlier = json.loads(self.file.read_text()) if self.file.exists() else {}
        self.machine: list[str] = []
        self.steps: dict[str, dict[str, Any]] = earlier.get("steps", {})
        self.passes: dict[str, str] = earlier.get("passes", {})  # with which program, and on which GPU

    def begin(self, step: str, where: str) -> None:
        self.step, self.start = step, time.monotonic()
        self.steps[step] = {"edition": self.edition, "where": where, "checks": {}, "tables": ""}
        print(f"\n== {step}", flush=True)
        self.save()

    def expect(self, checks: list[str]) -> None:
        unfinished = Result(Verdict.UNFINISHED, "run the step again to go on")
        self.steps[self.step]["checks"] |= {check: unfinished.entry() for check in checks}
        self.save()

    def record(self, check: str, result: Result, fingerprint: str | None = None) -> None:
        with self.lock:
            self.steps[self.step]["checks"][check] = result.entry()
            if fingerprint is not None:
                self.passes[check] = fingerprint if result.verdict == Verdict.PASSED else ""
            print(f"{check}: {result.verdict.value}{': ' if result.note else ''}{result.note}", flush=True)
            self.save()

    def add_tables(self, text: str) -> None:
        self.steps[self.step]["tables"] = text
        self.save()

    def verdicts(self, step: str) -> Counter[Verdict]:
        return Counter(Verdict(result["verdict"]) for result in self.steps[step]["checks"].values())

    def succeeded(self, step: str) -> bool:
        seen = self.verdicts(step).keys()
        return bool(seen & {Verdict.PASSED, Verdict.BUILT}) and not seen & {Verdict.FAILED, Verdict.UNFINISHED}

    def summary(self) -> str:
        lines = ["| Step | Checks | Seconds | Where |", "|---|---|--:|---|"]
        for name, step in self.steps.items():
            counts = ", ".join(f"{count} {verdict.value}" for verdict, count in self.verdicts(name).items())
            where = step["where"] + ("" if step["edition"] == self.edition else "; with EARLIER SOURCES")
            lines.append(f"| {name} | {counts or 'none'} | {step['seconds']:.0f} | {where} |")
        return "\n".join(lines)

    def section(self, name: str) -> str:
        checks = self.steps[name]["checks"].items()
        lines = [f"## {name}", "", "| Check | Verdict | Seconds | Note |", "|---|---|--:|---|"]
        lines += [f"| {c} | {r['verdict']} | {r['seconds']:.0f} | {r['note']} |" for c, r in checks]
        lines += [f"\n### {check}\n\n```text\n{result['output']}\n```" for check, result in checks if result["output"]]
        return "\n".join([*lines, "", self.steps[name]["tables"]]).rstrip()

    def save(self) -> None:
        self.steps[self.step]["seconds"] = time.monotonic() - self.start
        machine = "\n".join(f"- {line}" for line in self.machine)
        report = "\n\n".join(["# weft's GPU kit", self.summary(), machine, *map(self.section, self.steps)]) + "\n"
        state = json.dumps({"steps": self.steps, "passes": self.passes}, indent=1)
        for path, text in ((self.file, state), (self.report, report)):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".new").write_text(text, encoding="utf-8")
            path.with_suffix(".new").replace(path)
