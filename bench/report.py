"""The tables and the chart of a comparison."""

import statistics
from dataclasses import dataclass
from pathlib import Path

from workloads import Workload


@dataclass(frozen=True)
class Outcome:
    workload: Workload
    seconds: dict[str, float]  # of weft and of each peer, in its fastest form
    floor: float
    compile_seconds: float | None
    working_bytes: dict[str, float]

    @property
    def has_peer(self) -> bool:
        return len(self.seconds) > 1

    @property
    def best_peer(self) -> str:
        return min((name for name in self.seconds if name != "weft"), key=self.seconds.__getitem__)

    @property
    def ratio(self) -> float:
        return self.seconds[self.best_peer] / self.seconds["weft"]


def microseconds(seconds: float) -> str:
    return f"{seconds * 1e6:,.{1 if seconds < 1e-4 else 0}f}"


def row(*cells: str) -> str:
    return "| " + " | ".join([cells[0].ljust(20), *(cell.rjust(13) for cell in cells[1:])]) + " |"


def heading(*titles: str) -> str:
    return f"\n{row(*titles)}\n|{'-' * 22}|{('-' * 14 + ':|') * (len(titles) - 1)}"


COMPARISON_HEADING = heading("workload", "weft, µs", "best peer", "its time", "ratio", "floor", "compile, s")


def comparison_row(o: Outcome) -> str:
    peer = (o.best_peer, microseconds(o.seconds[o.best_peer]), f"{o.ratio:.2f}") if o.has_peer else ("", "", "")
    compiling = "" if o.compile_seconds is None else f"{o.compile_seconds:.0f}"
    name = o.workload.name + (" †" if o.workload.mostly_python else "")
    return row(name, microseconds(o.seconds["weft"]), *peer, microseconds(o.floor), compiling)


def means(outcomes: list[Outcome]) -> str:
    """The sentences under a table of comparisons."""
    contested = [o for o in outcomes if o.has_peer]
    if not contested:
        return ""
    lowest = min(o.ratio for o in contested)
    text = f"\nThe geometric mean is **{mean_ratio(contested):.2f}**, and the lowest ratio {lowest:.2f}."
    if 0 < len(others := [o for o in contested if not o.workload.mostly_python]) < len(contested):
        text += f"\n† This mostly times the peers' calls from Python. Without it, the mean is {mean_ratio(others):.2f}."
    return text


def peer_table(outcomes: list[Outcome]) -> str:
    names = list(dict.fromkeys(name for o in outcomes for name in o.seconds))
    rows = (
        row(o.workload.name, *(microseconds(o.seconds[name]) if name in o.seconds else "" for name in names))
        for o in outcomes
    )
    return "\n".join([heading("µs", *names), *rows])


def memory_table(outcomes: list[Outcome]) -> str:
    lines = [heading("working memory", "weft, MB", "PyTorch, MB", "share")]
    for o in outcomes:
        by_weft, by_torch = o.working_bytes["weft"], o.working_bytes["PyTorch"]
        lines.append(row(o.workload.name, f"{by_weft / 1e6:.2f}", f"{by_torch / 1e6:.2f}", f"{by_weft / by_torch:.2f}"))
    return "\n".join(lines)


GROWTH_HEADING = heading("enlarged", "work, times", "time, times", "memory, times")


def growth_row(small: Outcome, large: Outcome) -> str:
    work, memory = large.floor / small.floor, large.working_bytes["weft"] / small.working_bytes["weft"]
    return row(
        large.workload.name, f"{work:.0f}", f"{large.seconds['weft'] / small.seconds['weft']:.1f}", f"{memory:.1f}"
    )


def mean_ratio(outcomes: list[Outcome]) -> float:
    return statistics.geometric_mean(o.ratio for o in outcomes)


def draw_chart(outcomes: list[Outcome], path: Path) -> None:
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "weft"})
    ordered = sorted(outcomes, key=lambda o: o.ratio)
    figure = Figure(figsize=(7, 0.8 + 0.26 * len(ordered)), layout="constrained")
    axes = figure.subplots()
    colours = ["#2a6f97" if o.ratio >= 1 else "#bc4b51" for o in ordered]
    bars = axes.barh([o.workload.name for o in ordered], [o.ratio for o in ordered], color=colours)
    axes.bar_label(bars, [f"{o.ratio:.2f}  {o.best_peer}" for o in ordered], padding=3, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xlabel="the best peer's time divided by weft's", xlim=(0, 1.2 * ordered[-1].ratio))
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else None)
