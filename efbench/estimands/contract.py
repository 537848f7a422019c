"""What every estimand knows: its name, its null value and its true value."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from efbench.arrays import Floats
from efbench.data.law import FollowUp, Law, paired_strata
from efbench.data.resolution import Resolutions
from efbench.registry import Registry

TENDS_TO_BE_LARGER = "{larger} tends to be larger than {smaller}"


@dataclass(frozen=True)
class Estimand:
    """A contrast of Y's law with X's."""

    name: ClassVar[str]
    """As a study file or a plug-in writes it."""
    label: ClassVar[str]
    """As results show it."""
    wording: ClassVar[str] = "the {label} of {y} against {x}"
    """In a sentence. It says which arm comes first."""
    claim: ClassVar[str] = "the {label} points to {larger} being larger than {smaller}"
    """What a value to one side of `null` shows, and no more."""
    null: ClassVar[float] = 0.0
    """Its value when the arms have one law."""
    bounds: ClassVar[tuple[float, float]] = (-np.inf, np.inf)
    rises: ClassVar[bool] = True
    """It rises as Y gets larger."""
    has_units: ClassVar[bool] = True
    """It is in the units of the data."""
    takes_horizon: ClassVar[bool] = False
    needs_horizon: ClassVar[bool] = False
    stated_within_strata: ClassVar[bool] = False
    """In a study with strata, a hypothesis about it compares like with like, and not the whole arms."""
    style: ClassVar[str] = ".4g"
    """The format of an estimate."""

    horizon: float | None = None

    def value(self, x: Law, y: Law) -> float:
        """The true value, up to the horizon if it has one; NaN if there is none, or it is not known."""
        return np.nan

    def under_null(self, margin: float | None) -> float:
        """Its value under the null hypothesis: the margin, if there is one."""
        return self.null if margin is None else margin

    def under(self, follow_up: FollowUp) -> Self:
        """The estimand in a design with this follow-up, for one whose value depends on that."""
        return self

    def up_to(self, horizon: float | None) -> Self:
        return replace(self, horizon=horizon)

    def truth(self, x: Law, y: Law, resolutions: Resolutions) -> Floats:
        """What each estimate of a batch aims at, given the values that its method took as tied."""
        return resolutions.by_horizon(
            lambda horizon: self.up_to(horizon).value(x, y) if self.takes_horizon else np.nan, self.value(x, y)
        )

    def value_within_strata(self, x: Law, y: Law) -> float:
        return sum(share * self.value(of_x, of_y) for share, of_x, of_y in paired_strata(x, y))

    def truth_within_strata(self, x: Law, y: Law, resolutions: Resolutions) -> Floats:
        """What the estimates of a stratified method aim at."""
        parts = [share * self.truth(of_x, of_y, resolutions) for share, of_x, of_y in paired_strata(x, y)]
        return np.asarray(np.sum(parts, axis=0))

    def describe(self, x: str, y: str) -> str:
        """With the arms' labels."""
        return f"{self.label.capitalize()}, {y} against {x}"

    def in_words(self, x: str = "X", y: str = "Y") -> str:
        return self.wording.format(label=self.label, x=x, y=y) + self.reach

    @property
    def reach(self) -> str:
        """Its horizon, to end a sentence with."""
        return "" if self.horizon is None else f" up to {self.horizon:g}"


ESTIMANDS = Registry("estimand", Estimand, "efbench.estimands")


def estimand_called(word: str) -> Estimand:
    """By its name or its label. Any other word is the label of an estimand whose truth is not known."""
    for known in ESTIMANDS.all().values():
        if word in (known.name, known.label):
            return known()
    own: Estimand = type("OwnEstimand", (Estimand,), {"name": word, "label": word, "null": np.nan})()
    return own
