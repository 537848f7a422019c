"""What every estimand knows: its name, its null value and its true value."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from efbench.arrays import Floats
from efbench.data.law import Law
from efbench.data.resolution import Resolutions
from efbench.registry import Registry


@dataclass(frozen=True)
class Estimand:
    """A contrast of Y's law with X's."""

    name: ClassVar[str]
    """As a study file or a plug-in writes it."""
    label: ClassVar[str]
    """As results show it."""
    null: ClassVar[float] = 0.0
    """Its value when the arms have one law."""
    style: ClassVar[str] = ".4g"
    """The format of an estimate."""

    def value(self, x: Law, y: Law) -> float:
        """The true value over the whole line; NaN if it is not known."""
        return np.nan

    def truth(self, x: Law, y: Law, resolutions: Resolutions) -> Floats:
        """What each estimate of a batch aims at, given the values that its method took as tied."""
        return np.where(resolutions.limited, np.nan, self.value(x, y))

    def describe(self, x: str, y: str) -> str:
        """With the arms' labels."""
        return f"{self.label.capitalize()}, {y} against {x}"


ESTIMANDS = Registry("estimand", Estimand, "efbench.estimands")


def estimand_called(word: str) -> Estimand:
    """By its name or its label. Any other word is the label of an estimand whose truth is not known."""
    for known in ESTIMANDS.all().values():
        if word in (known.name, known.label):
            return known()
    own: Estimand = type("OwnEstimand", (Estimand,), {"name": word, "label": word, "null": np.nan})()
    return own
