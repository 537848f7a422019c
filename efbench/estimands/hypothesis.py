"""A null hypothesis: that an estimand has some value, or that the arms have one distribution."""

from dataclasses import dataclass
from math import isfinite

from efbench.data.sample import Censoring
from efbench.errors import InputError
from efbench.estimands.contract import ESTIMANDS, Estimand
from efbench.estimands.precedence import PRECEDENCE


class Distribution(Estimand):
    """The whole law, which no one number stands for."""

    name = label = "distribution"


@dataclass(frozen=True)
class Hypothesis:
    """As plain data, which a results folder keeps."""

    name: str = Distribution.name
    """Its estimand's."""
    margin: float | None = None
    """None for no difference."""
    horizon: float | None = None

    @property
    def estimand(self) -> Estimand:
        return ESTIMANDS[self.name](self.horizon)

    @property
    def null_value(self) -> float:
        return self.estimand.under_null(self.margin)

    @property
    def of_distributions(self) -> bool:
        """To say that there is no difference whatever the horizon is to say that the arms have one distribution."""
        return self.name == Distribution.name or (self.estimand.needs_horizon and self.horizon is None)

    def is_hidden_by(self, censoring: Censoring) -> bool:
        """Censoring ties values that the true precedence orders, unless a stated horizon ties them too."""
        return self.name == PRECEDENCE.name and bool(
            censoring if self.horizon is None else censoring & ~Censoring.RIGHT
        )

    def in_words(self, alternative: str) -> str:
        if self.of_distributions:
            return one_distribution()
        return stated_value(self.estimand, self.null_value, alternative)


def one_distribution(x: str = "X", y: str = "Y") -> str:
    return f"{x} and {y} have one distribution"


def stated_value(estimand: Estimand, value: float, alternative: str, x: str = "X", y: str = "Y") -> str:
    """The null hypothesis in words. That of a one-sided test takes in the whole other side."""
    side = "" if alternative == "two-sided" else "at most " if sought_side(estimand, alternative) > 0 else "at least "
    return f"{estimand.in_words(x, y)} is {side}{value:g}"


def sought_side(estimand: Estimand, alternative: str) -> int:
    """1 if the alternative lies above the null value, -1 if below, and 0 if on both sides."""
    return {"two-sided": 0, "less": 1, "greater": -1}[alternative] * (1 if estimand.rises else -1)


def checked_margin(estimand: Estimand, margin: float | None) -> float | None:
    """Refuse a value that the estimand cannot have. A margin of no difference is no margin."""
    if margin is None:
        return None
    if isinstance(estimand, Distribution):
        raise InputError("a margin needs an estimand that is a number, such as hazard-ratio")
    low, high = estimand.bounds
    if not low < margin < high:
        within = f"between {low:g} and {high:g}" if isfinite(high) else f"above {low:g}" if isfinite(low) else "finite"
        raise InputError(
            f"the margin is the {estimand.label} under the null, so it must be {within}, not {margin:g}; "
            f"{estimand.null:g} is no difference"
        )
    return None if margin == estimand.null else margin
