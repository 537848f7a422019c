"""A trial's looks and stopping rule, as a plan keeps them."""

from functools import lru_cache

from efbench.generate.design import Design, TwoLaws
from efbench.methods.contract import Alternative
from efbench.study.plan import TrialPlan


@lru_cache(maxsize=1024)
def trial_plan(design: Design) -> TrialPlan | None:
    """None unless both arms are in a trial. Only X's law counts, so a cell and its matched null have one plan."""
    if not (isinstance(design, TwoLaws) and (trial := design.trial)):
        return None
    shares = [0.0]
    for share in _event_shares(design):
        # A look that adds no events, or is not due before the final one, spends nothing.
        shares.append(share if shares[-1] < share < 1 else shares[-1])
    return TrialPlan((*shares[1:], 1.0), trial.spending, trial.gamma, trial.futility_bounds)


def _event_shares(design: TwoLaws) -> list[float]:
    """Of each interim look. For one at a date, it is the share that can be expected if Y is distributed as X."""
    assert design.trial
    counts, dates = design.trial.event_counts(design.n_x + design.n_y), design.trial.interim_dates
    if not dates:
        return [count / counts[-1] for count in counts[:-1]]
    *by_date, possible = (design.follow_up.events_by(design.x, design.x, date) for date in (*dates, float("inf")))
    final = min([possible, *counts])
    return [round(events / final, 6) if final else 0 for events in by_date]


def check_looks(design: Design, alternative: Alternative) -> None:
    """Raise ValueError if a look could not do what the study file asks of it."""
    if not (isinstance(design, TwoLaws) and (trial := design.trial)):
        return
    if alternative == "two-sided" and any(bound is not None for bound in trial.futility_bounds):
        raise ValueError(
            "futility needs a one-sided test; give the study `alternative: less` (Y lives longer) and half the alpha"
        )
    for date, share in zip(trial.interim_dates, _event_shares(design), strict=False):
        if not 0 < share < 1:
            cause = "all of its events" if share else "no events"
            raise ValueError(f"without an effect, the trial can expect {cause} by the look at {date:g}; move that look")
