"""Detection limits: `<5` lies strictly below a detected 5, and `≤5` does not."""

import numpy as np

from efbench.arrays import Floats
from efbench.data.sample import Sample

STRICT_GAP = 1e-8
"""Relative. Wider than the gaps that count as rounding, and too narrow to show or to hold a measured value."""
_TURNING_GAP = 1e-12
"""Narrower than that, so that `<5` still lies beyond a detected 5 once it is turned."""
_AT_ZERO = 1e-300


def just_below(limits: Floats, gap: float = STRICT_GAP) -> Floats:
    """The upper end of a value that lies strictly below its limit."""
    return np.asarray(limits * (1 - gap * np.sign(limits)) - _AT_ZERO * gap * (limits == 0))


def turned(sample: Sample) -> Sample:
    """The sample on an axis turned round, where what lay at or below a limit lies at or beyond its negative."""
    beyond = np.where(sample.exact, 0.0 - sample.upper, just_below(0.0 - sample.upper, _TURNING_GAP))
    return Sample(beyond, 0.0 - sample.lower)


def limit_in_words(upper: float) -> str:
    """An upper end as `<5` if it lies just below 5, and else as its number."""
    shown = 0.0 if abs(upper) < _AT_ZERO else float(f"{upper:.7g}")
    return f"<{shown:.6g}" if just_below(np.array(shown)) == upper else f"{upper:.6g}"
