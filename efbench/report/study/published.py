"""Whether a study agrees with the published figures, in words."""

from collections.abc import Callable, Iterator

from efbench.report.study.grid import signed
from efbench.study.measures.agreement import Agreement, agreements
from efbench.study.measures.results import StudyResults
from efbench.study.plan import Cell
from efbench.words import counted, joined


def published_verdicts(
    results: StudyResults, name: Callable[[Cell], str] = Cell.describe
) -> Iterator[tuple[str, str, bool]]:
    """Each has a lead, its text, and whether it is a warning."""
    plan = results.plan
    for found in agreements(results):
        verb = "agrees with" if found.agrees else "differs from"
        if found.agrees:
            doubt = f" A common gap below about {found.unseen_gap:.3f} would usually go unseen."
        else:
            doubt = "" if plan.published_reps else " The published rates count as exact, as their reps are not given."
        text = _gaps(found, name(found.farthest)) + doubt
        yield f"{found.label} {verb} the published {found.heading}.", text, not found.agrees
    headings = dict.fromkeys(heading for cell in plan.cells for heading in cell.published)
    if headings and results.alpha != plan.alpha:
        yield "Not compared with the published rates,", f"which are for alpha {plan.alpha:g}.", False
    elif unmatched := [heading for heading in headings if heading not in plan.published_methods]:
        yield (
            "Published, but not compared:",
            f"{joined(unmatched)}. The key published.methods pairs a column with a method.",
            False,
        )


def _gaps(found: Agreement, where: str) -> str:
    farthest = f"{found.ours:.3f} against {found.theirs:.3f} (error {found.error:.3f}), at {where}."
    if found.cells == 1:
        return f"It is {farthest}"
    mean = f"{signed(found.mean_gap, 4)} (error {found.mean_error:.4f})"
    return f"Over {counted(found.cells, 'cell')}, ours less theirs averages {mean}. The farthest apart are {farthest}"
