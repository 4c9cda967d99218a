"""The tables of the GPU's benchmark, and whether it meets its goals."""

import statistics
from dataclasses import dataclass

from report import heading, microseconds, row
from workloads import Workload

PEERS = ("PyTorch", "torch.compile", "JAX")
PRECISIONS = ("float32", "tf32", "bfloat16")
BANDWIDTH_GOAL = 0.85


@dataclass(frozen=True)
class Measurement:
    workload: Workload
    precision: str
    seconds: dict[str, float]  # of weft, and of the peers that agree with it
    least_bytes: int
    problems: list[str]

    @property
    def title(self) -> str:
        return f"{self.workload.name} in {self.precision}"

    @property
    def ratio(self) -> float | None:
        """The best peer's time over weft's."""
        peers = [self.seconds[name] for name in PEERS if name in self.seconds]
        return min(peers) / self.seconds["weft"] if peers and not self.problems else None

    @property
    def is_memory_bound(self) -> bool:
        """At the smaller sizes, the data fit in a GPU's cache."""
        return self.workload.group == "filling" and self.workload.flops() == 0

    def shares(self, ceilings: dict[str, float]) -> tuple[float, float]:
        """Of the bandwidth and of the arithmetic."""
        seconds = self.seconds["weft"]
        return self.least_bytes / seconds / ceilings["bytes"], self.workload.flops() / seconds / ceilings[
            self.precision
        ]


def table(measured: list[Measurement], precision: str, ceilings: dict[str, float]) -> str:
    lines = [heading(f"{precision}, µs", "weft", *PEERS, "ratio", "bandwidth", "arithmetic")]
    for m in measured:
        if m.precision == precision and "weft" in m.seconds:
            times = (microseconds(m.seconds[name]) if name in m.seconds else "" for name in ("weft", *PEERS))
            shares = (f"{share:.0%}" if share else "" for share in (m.shares(ceilings) if ceilings else (0, 0)))
            lines.append(row(m.workload.name, *times, f"{m.ratio:.2f}" if m.ratio else "unchecked", *shares))
    return "\n".join(lines) if len(lines) > 1 else ""


def judgement(goal: str, judged: int, wanted: int, misses: list[str]) -> str:
    if misses:
        return f"- {goal}: **missed** in {len(misses)} of {judged} cases: {', '.join(misses)}."
    if judged < wanted or judged == 0:
        return f"- {goal}: **undecided**, with {judged} of {wanted} cases measured and checked."
    return f"- {goal}: **met** in all {judged} cases of this run."


def goals(cases: list[Measurement], ceilings: dict[str, float]) -> str:
    ratios = [(m.title, m.ratio) for m in cases if m.ratio]
    streams = [m for m in cases if m.is_memory_bound]
    shares = [(m.title, m.shares(ceilings)[0]) for m in streams if m.ratio and ceilings]
    slow = [f"{title} ({share:.1%})" for title, share in shares if share < BANDWIDTH_GOAL]
    behind = [f"{title} ({ratio:.3f})" for title, ratio in ratios if ratio < 1]
    lines = [
        judgement(f"{BANDWIDTH_GOAL:.0%} of the bandwidth on memory-bound workloads", len(shares), len(streams), slow),
        judgement("No workload behind the best peer", len(ratios), len(cases), behind),
    ]
    if ratios:
        mean = statistics.geometric_mean(ratio for _, ratio in ratios)
        lines.append(f"- The geometric mean of the ratios, each the best peer's time over weft's, is {mean:.2f}.")
    return "\n".join(lines)


def tables(cases: list[Measurement], peers: dict[str, str], ceilings: dict[str, float], on_cpu: bool) -> str:
    """A case that has not been run yet has neither seconds nor problems."""
    parts = ["**A rehearsal on the CPU. It says nothing of a GPU.**"] if on_cpu else []
    parts += [goals(cases, ceilings), "\n".join(f"- {name}: {text}" for name, text in peers.items())]
    if ceilings:
        rates = ", ".join(f"{ceilings[precision] / 1e12:.3g} in {precision}" for precision in PRECISIONS)
        bandwidth = f"a large copy's {ceilings['bytes'] / 1e9:.0f} GB/s, read and written"
        parts.append(f"Shares are of {bandwidth}, and of a large product's TFLOP/s: {rates}.")
    parts += [table(cases, precision, ceilings).strip() for precision in PRECISIONS]
    parts.append("\n".join(f"- FAILED: {m.title}: {problem}" for m in cases for problem in m.problems))
    if waiting := sum(not m.seconds and not m.problems for m in cases):
        parts.append(f"{waiting} of {len(cases)} cases have not been run yet.")
    return "\n\n".join(filter(None, parts)) + "\n"
