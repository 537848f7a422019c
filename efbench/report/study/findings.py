"""What a study shows, in sentences.

Each claim is one of a family of comparisons, and is made only beyond a Bonferroni bound for that family.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import starmap

import numpy as np
from scipy.special import bdtr, ndtri

from efbench.arrays import Bools, Floats, Ints
from efbench.report.study.grid import Grid, signed
from efbench.report.study.published import published_verdicts
from efbench.words import counted, joined

FALSE_CLAIMS = 0.05
_FEWEST_REJECTIONS = 10
"""A critical value that rests on fewer null replicates than this has no trustworthy error."""
_TOLD_IN_FULL = 3


@dataclass(frozen=True)
class Finding:
    lead: str
    text: str
    warning: bool = False


def findings(grid: Grid) -> list[Finding]:
    notes = [Finding("Incomplete results.", note, warning=True) for note in grid.results.notes]
    if caution := grid.plan.ties_caution:
        notes.append(Finding("Power is overstated.", caution, warning=True))
    if caution := grid.plan.events_caution:
        notes.append(Finding("Too few events.", caution, warning=True))
    verdicts = published_verdicts(grid.results, lambda cell: grid.name(grid.cells.index(cell), say_null=True))
    notes += starmap(Finding, verdicts)
    return [*notes, *_size(grid), *_power(grid), *_coverage(grid), *_unresolved(grid), _failures(grid)]


def bound(comparisons: int) -> float:
    """The z-score that noise alone passes in any of so many comparisons with probability `FALSE_CLAIMS` at most."""
    return float(-ndtri(FALSE_CLAIMS / 2 / max(comparisons, 1)))


def can_rank(grid: Grid) -> bool:
    rows, methods = grid.ranked
    if not len(rows) or len(methods) < 2:
        return False
    return bool(grid["reps"][np.ix_(grid.boundary, methods)].min() * grid.alpha >= _FEWEST_REJECTIONS)


def cellwise(grid: Grid) -> Ints:
    """For each alternative and method: 1 or -1 if it is ahead of or behind the baseline at equal size, else 0."""
    gap, error = grid["adjusted_difference"][grid.effects], grid["adjusted_difference_mcse"][grid.effects]
    clear = np.abs(gap) > bound(len(grid.effects) * (len(grid.labels) - 1)) * error
    return np.where(clear & (error > 0) | (np.abs(gap) == 1), np.sign(gap), 0).astype(np.int64)


def _names(grid: Grid, methods: Ints | list[int]) -> str:
    return joined(grid.labels[method] for method in methods)


def _span(values: Floats) -> str:
    low, high = f"{np.nanmin(values):.3f}", f"{np.nanmax(values):.3f}"
    return f"is {low}" if low == high else f"runs from {low} to {high}"


def _size(grid: Grid) -> Iterator[Finding]:
    size, marked = grid["rejection_rate"][grid.nulls], grid["size_inflated"][grid.nulls].any(axis=0)
    measured = ~np.isnan(size).all(axis=0)
    if not measured.any():
        yield Finding(
            "Size is unknown.", "No null cell has a result, so power cannot be compared fairly.", warning=True
        )
        return
    if unmatched := sum(grid.cells[row].null is None for row in grid.effects):
        text = f"The findings on power leave out {counted(unmatched, 'alternative')} without a matched null."
        yield Finding("Size is partly unknown.", text, warning=True)
    liberal = sorted(np.flatnonzero(marked).tolist(), key=lambda method: -np.nanmax(size[:, method]))
    for method in liberal[:_TOLD_IN_FULL]:
        yield Finding(f"{grid.labels[method]} does not hold its size.", _excess(grid, method), warning=True)
    if rest := liberal[_TOLD_IN_FULL:]:
        worst = joined(f"{grid.labels[method]} (up to {np.nanmax(size[:, method]):.3f})" for method in rest)
        yield Finding("Also too liberal:", f"{worst}.", warning=True)
    mean, _, too_high = mean_sizes(grid)
    if creeping := np.flatnonzero(too_high & ~marked).tolist():
        means = joined(f"{grid.labels[method]} ({mean[method]:.3f})" for method in creeping)
        text = f"No single null stands out, but the average size is above {grid.alpha:g} beyond noise for {means}."
        yield Finding("Slightly liberal overall.", text, warning=True)
    at_boundary = ~np.isnan(grid["rejection_rate"][grid.boundary]).all(axis=0)
    if holding := np.flatnonzero(at_boundary & ~marked & ~too_high).tolist():
        yield _holding(grid, holding)


def _excess(grid: Grid, method: int) -> str:
    size, marked = grid["rejection_rate"][:, method], grid["size_inflated"][:, method]
    inflated = grid.nulls[marked[grid.nulls]]
    worst = inflated[size[inflated].argmax()]
    text = f"It rejects a true null too often in {len(inflated):,} of {counted(len(grid.nulls), 'null cell')}: up to "
    text += f"{size[worst]:.3f} (error {grid['rejection_mcse'][worst, method]:.3f}) for a nominal {grid.alpha:g}, at "
    text += f"{grid.name(worst)}."
    text += _tests_another_null(grid, method, worst)
    adjusted = grid["adjusted_power"][:, method]
    rows = grid.effects[marked[grid.effects] & ~np.isnan(adjusted[grid.effects])]
    if len(rows):
        text += f" Its power in the matching alternatives (marked †) averages {size[rows].mean():.3f}, and "
        text += f"{adjusted[rows].mean():.3f} once the size is brought to {grid.alpha:g}."
    return text


def _tests_another_null(grid: Grid, method: int, row: int) -> str:
    """Where the arms differ, a test may be right about its own null and still wrong about the study's."""
    plan, hypothesis, truth = grid.plan.methods[method], grid.plan.hypothesis, grid["truth"][row, method]
    if grid.cells[row].is_plain_null:
        return ""
    if hypothesis.margin is None and plan.own_null not in (None, hypothesis.in_words("two-sided")):
        return f" The study's null holds there, but this test is built for another: that {plan.own_null}."
    whole = grid.cells[row].true_value
    if plan.estimand == hypothesis.estimand.label and abs(truth - (whole or 0)) > grid["bias_mcse"][row, method]:
        return (
            f" As far as censoring lets it compare the arms, the true {plan.estimand} there averages {truth:.3g}, not "
            f"{whole:.3g}. To judge it on what the data can show, give the study `estimand: distribution`, or under "
            "right censoring a `horizon`."
        )
    return ""


def mean_sizes(grid: Grid) -> tuple[Floats, Floats, Bools]:
    """Each method's size averaged over the boundary, its error, and whether it is too high beyond that error."""
    size = np.ma.masked_invalid(grid["rejection_rate"][grid.boundary])
    count, mean = np.maximum(size.count(axis=0), 1), size.mean(axis=0).filled(np.nan)
    variance = np.nan_to_num(grid["rejection_mcse"][grid.boundary]) ** 2
    usable = np.maximum((grid["reps"] - grid["failed"])[grid.boundary], 1)
    if_exact = np.maximum(variance, grid.alpha * (1 - grid.alpha) / usable) * ~np.ma.getmaskarray(size)
    too_high = mean - grid.alpha > bound(len(grid.labels)) * np.sqrt(if_exact.sum(axis=0)) / count
    # Of one null, the exact test behind its own mark is the better judge.
    too_high = np.where(count > 1, too_high, grid["size_inflated"][grid.boundary].any(axis=0))
    return mean, np.sqrt(variance.sum(axis=0)) / count, too_high


def _holding(grid: Grid, methods: list[int]) -> Finding:
    size = grid["rejection_rate"][grid.boundary][:, methods]
    usable = (grid["reps"] - grid["failed"])[grid.boundary][:, methods]
    unseen = grid.alpha + bound(len(grid.nulls)) * np.sqrt(
        grid.alpha * (1 - grid.alpha) / np.median(usable[usable > 0])
    )
    nulls = int(usable.any(axis=1).sum())
    inside = len(grid.nulls) - len(grid.boundary)
    beside = (
        f" Nor does any show in the {counted(inside, 'cell')} where the effect goes the other way." if inside else ""
    )
    who = "any method" if len(methods) == len(grid.labels) > 1 else _names(grid, methods)
    return Finding(
        f"No excess size shows for {who}.",
        f"Size {_span(size)} in {counted(nulls, 'null cell')}, for a nominal {grid.alpha:g}. With this many "
        f"replicates, a size below about {min(unseen, 1):.3f} in one cell would usually go unmarked.{beside}",
    )


def _power(grid: Grid) -> Iterator[Finding]:
    rows, methods = grid.ranked
    if not len(rows):
        return
    if len(methods) == 1:
        power = grid["adjusted_power"][rows, methods[0]]
        text = f"The size-adjusted power of {_names(grid, methods)} {_span(power)}."
        yield Finding("Power.", text)
    elif not can_rank(grid):
        needed = int(np.ceil(_FEWEST_REJECTIONS / grid.alpha))
        yield Finding(
            "Too few replicates to rank the methods.", f"Comparing at equal size needs {needed:,} per null cell."
        )
    else:
        yield _ranking(grid)
        if len(grid.effects) > 1 and grid.baseline in methods:
            yield _against_baseline(grid)


def _gaps_from(grid: Grid, leader: int) -> tuple[Floats, Floats]:
    """The leader's size-adjusted power less each method's, and the error of that, by cell."""
    count = len(grid.labels)
    gap, error = (
        np.insert(
            np.asarray(grid.results.differences[name]).reshape(-1, count, count - 1)[:, leader], leader, 0, axis=1
        )
        for name in ("adjusted_difference", "adjusted_difference_mcse")
    )
    return gap, error


def _ranking(grid: Grid) -> Finding:
    rows, methods = grid.ranked
    power = grid["adjusted_power"][rows].mean(axis=0)
    leader, *others = sorted(methods.tolist(), key=lambda method: -power[method])
    gap, error = grid.average(*_gaps_from(grid, leader), rows)
    # The leader is picked by the data, so every pair counts as a comparison.
    margin = bound(len(methods) * (len(methods) - 1) // 2) * error
    behind = [method for method in others if gap[method] > margin[method] + 1e-12]
    level = [method for method in others if method not in behind]
    name, over = grid.labels[leader], f"Averaged over {counted(len(rows), 'alternative')}, "
    over = over if len(rows) > 1 else f"At {grid.name(rows[0])}, "
    if not behind:
        needed = margin[others[-1]]
        detectable = f" A gap between those two would have to pass {needed:.3f} to show." if needed > 5e-4 else ""
        return Finding(
            "At equal size, no method leads beyond noise on average.",
            f"{over}size-adjusted power runs from {power[others[-1]]:.3f} ({grid.labels[others[-1]]}) to "
            f"{power[leader]:.3f} ({name}).{detectable}",
        )
    leads = [f"{grid.labels[method]} by {gap[method]:.3f} (error {error[method]:.3f})" for method in behind]
    if len(leads) > _TOLD_IN_FULL:
        leads = [f"{len(leads)} methods, from {leads[0]} to {leads[-1]}"]
    text = f"{over}{name} has size-adjusted power {power[leader]:.3f}. It is ahead of {joined(leads)}."
    if level:
        return Finding(f"At equal size, {name} is highest, but within noise of {_names(grid, level)}.", text)
    return Finding(f"At equal size, {name} is ahead on average.", text)


def _against_baseline(grid: Grid) -> Finding:
    signs, gap = cellwise(grid), grid["adjusted_difference"][grid.effects]
    error = grid["adjusted_difference_mcse"][grid.effects]
    baseline, total = grid.plan.baseline, int((~np.isnan(np.delete(gap, grid.baseline, axis=1))).sum())
    if not signs.any():
        return Finding(
            f"In no single cell does a method differ clearly from {baseline}.",
            f"At equal size, all {counted(total, 'comparison')} are within noise, allowing for their number. Their "
            f"errors are at most {np.nanmax(error):.3f}.",
        )
    text = []
    for sign, word, extreme in ((1, "Ahead", "gain"), (-1, "Behind", "loss")):
        counts = (signs == sign).sum(axis=0)
        if not counts.any():
            continue
        order = [method for method in np.argsort(-counts, kind="stable") if counts[method]]
        at, method = np.unravel_index(np.where(signs == sign, np.abs(gap), -1).argmax(), gap.shape)
        text.append(f"{word}: {joined(f'{grid.labels[each]} in {counts[each]:,}' for each in order)}")
        text.append(f"of the {len(grid.effects):,} alternatives.")
        text.append(f"The largest {extreme} is {signed(gap[at, method])} (error {error[at, method]:.3f}), for")
        text.append(f"{grid.labels[method]} at {grid.name(grid.effects[at])}.")
    if rest := total - np.count_nonzero(signs):
        text.append(f"The rest ({rest:,} of {total:,} comparisons) is within noise, allowing for their number.")
    return Finding(f"Against {baseline} at equal size, cell by cell.", " ".join(text))


def _coverage(grid: Grid) -> Iterator[Finding]:
    coverage = grid["coverage"][grid.distinct]
    known = ~np.isnan(coverage)
    if not known.any():
        return
    nominal = np.array([method.level for method in grid.plan.methods])
    usable = (grid["reps"] - grid["failed"] - grid["uninformative"] - grid["unresolved"])[grid.distinct]
    chance = bdtr(np.round(np.nan_to_num(coverage) * usable), np.maximum(usable, 1), nominal)
    short = known & (chance < FALSE_CLAIMS / 2 / known.sum())
    if not short.any():
        span = _span(coverage)
        text = f"For {_names(grid, np.flatnonzero(known.any(axis=0)))}, coverage {span}."
        yield Finding("No cell shows clear under-coverage.", text)
        return
    parts = []
    for method in np.flatnonzero(short.any(axis=0)):
        at = np.where(short[:, method], coverage[:, method], 2).argmin()
        where = grid.name(grid.distinct[at], say_null=True)
        parts.append(
            f"{grid.labels[method]} in {short[:, method].sum():,} of {counted(known[:, method].sum(), 'cell')}, down "
            f"to {coverage[at, method]:.3f} for a nominal {nominal[method]:g} ({where})"
        )
    stopping = " Intervals make no allowance for stopping at an interim look." if grid.plan.most_looks > 1 else ""
    yield Finding("Some intervals cover the truth too rarely:", f"{'; '.join(parts)}.{stopping}", warning=True)


def _unresolved(grid: Grid) -> Iterator[Finding]:
    counts, reps = grid["unresolved"][grid.distinct].sum(axis=0), grid["reps"][grid.distinct].sum(axis=0)
    if counts.any():
        parts = (f"{grid.labels[method]}, {counts[method]:,} of {reps[method]:,}" for method in np.flatnonzero(counts))
        text = f"{'; '.join(parts)}. These count as not rejecting, and have no estimate."
        yield Finding("Some chains did not mix:", text, warning=True)


def _failures(grid: Grid) -> Finding:
    failed, reps = grid["failed"][grid.distinct].sum(axis=0), grid["reps"][grid.distinct].sum(axis=0)
    if not failed.any():
        return Finding("No test failed", f"of the {reps.sum():,} that were run.")
    parts = [
        f"{grid.labels[method]}, {failed[method]:,} failed of {reps[method]:,}" for method in np.flatnonzero(failed)
    ]
    text = (
        f"{'; '.join(parts)}. Rates leave these out and are marked ‡; they mislead if failure depends on the outcome."
    )
    return Finding("Some tests failed:", text, warning=True)
