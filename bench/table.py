"""A benchmark's figures, their targets, and the table that shows them."""

import dataclasses
import statistics
from collections.abc import Callable, Sequence


@dataclasses.dataclass(frozen=True)
class Target:
    """A limit on a score, which is worked out from one sample of ours and the baseline's beside it."""

    score: Callable[[float, float], float]
    wording: str  # with {} for a score, and {unit}
    limit: float
    is_ceiling: bool


def times_faster(limit: float) -> Target:
    return Target(lambda ours, baseline: baseline / ours, "{} times faster", limit, False)


def ratio_at_most(limit: float) -> Target:
    return Target(lambda ours, baseline: ours / baseline, "{} times", limit, True)


def ratio_at_least(limit: float) -> Target:
    return Target(lambda ours, baseline: ours / baseline, "{} times", limit, False)


def excess_at_most(limit: float) -> Target:
    return Target(lambda ours, baseline: ours - baseline, "{} {unit} more", limit, True)


def at_most(limit: float) -> Target:
    return Target(lambda ours, baseline: ours, "{} {unit}", limit, True)


@dataclasses.dataclass(frozen=True)
class Row:
    work: str
    unit: str
    samples: Sequence[float]
    target: Target | None = None  # None for a figure that is only reported
    baseline: str = ""
    baseline_samples: Sequence[float] = ()  # one beside each of ours

    def scores(self, target: Target) -> list[float]:
        baselines = self.baseline_samples or [float("nan")] * len(self.samples)
        return [target.score(ours, baseline) for ours, baseline in zip(self.samples, baselines, strict=True)]

    def misses(self) -> bool:
        if not self.target:
            return False
        score = statistics.median(self.scores(self.target))
        return not (score <= self.target.limit if self.target.is_ceiling else score >= self.target.limit)


def format_number(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}" if abs(number) >= 2 else f"{number:.4g}"


def summary(samples: Sequence[float], wording: str) -> str:
    """The median, and the range of the middle half."""
    median = wording.format(format_number(statistics.median(samples)))
    if len(set(samples)) == 1:
        return median
    low, _, high = statistics.quantiles(samples, method="inclusive")
    return f"{median} ({format_number(low)} to {format_number(high)})"


HEAD = "| Work | Median | Compared with | Result | Target | Met |\n|---|---|---|---|---|---|"


def table_line(row: Row) -> str:
    figure = "{} " + row.unit
    cells = [row.work, summary(row.samples, figure),
             f"{row.baseline}: {summary(row.baseline_samples, figure)}" if row.baseline_samples else "", "", "", ""]
    if row.target:
        wording = row.target.wording.replace("{unit}", row.unit)
        bound = "at most " if row.target.is_ceiling else "at least "
        cells[3:] = [summary(row.scores(row.target), wording) if row.baseline_samples else "",
                     bound + wording.format(format_number(row.target.limit)), "NO" if row.misses() else "yes"]
    return f"| {' | '.join(cells)} |"
