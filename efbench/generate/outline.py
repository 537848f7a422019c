"""A few points of a law's CDF and density, to draw it from."""

import numpy as np

from efbench.arrays import Floats
from efbench.data.law import Law, landmarks

POINTS = 121


def outline(law: Law) -> tuple[bool, Floats, Floats, Floats]:
    """Whether the law is discrete, and points with the CDF and the density (or the probability) at each."""
    marks = landmarks(law)
    cdf = law.cdf(marks)
    mass = np.diff(cdf, prepend=0)
    atoms = mass > 1e-4
    if law.has_atoms and mass[atoms].sum() > 0.99 * cdf[-1] and atoms.sum() <= POINTS:
        return True, marks[atoms], cdf[atoms], mass[atoms]
    low, first, third, high = marks[np.searchsorted(cdf, cdf[-1] * np.array([0.001, 0.1, 0.9, 0.999]))]
    reach = 1.5 * (third - first) or 1.0  # Heavy tails would squeeze the body into a spike.
    low, high = max(low, first - reach), min(high, third + reach)
    points = np.linspace(low, high if high > low else low + reach, POINTS)
    half = (points[1] - points[0]) * (4 if law.has_atoms else 0.5)
    below = np.maximum(points - half, min(marks[0], points[0]))
    return False, points, law.cdf(points), (law.cdf(points + half) - law.cdf(below)) / (points + half - below)
