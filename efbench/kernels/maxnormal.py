"""The tail of the largest of several correlated standard normals.

Write them as aᵢ·u, for unit vectors aᵢ and a standard normal u. Where three dimensions are enough, the directions in
which aᵢ gives the largest form a polygon on the plane that touches the unit sphere at aᵢ. In polar coordinates there,
two of the three integrals have closed forms: where the polygon's edge is T away, the directions dθ add

    [Q(z) − Q(z √(1 + T²)) / √(1 + T²)] dθ / 2π

to the tail, Q being the normal one. That leaves a smooth integral along each edge, for Gauss-Legendre quadrature.
In more dimensions one integral has a closed form, and quasi-random points take the rest.
"""

from math import atan, copysign, erfc, hypot, inf, pi, sqrt

import numpy as np

from efbench.arrays import Floats
from efbench.kernels.jit import kernel

_SAME_DIRECTION = 1e-6
_NO_LENGTH = 1e-10
_ROUNDING, _NEGLIGIBLE = 1e-14, 1e-9
"""Variances: one that is no dimension at all, and one that is not worth a fourth."""
_NEAR_ZERO = 0.3
"""Below this bound the integrand bends sharply far along an edge, and needs the finer rule."""
_COARSE, _FINE = (np.array(np.polynomial.legendre.leggauss(count)) for count in (16, 32))
"""Nodes and weights on (−1, 1)."""
Vector = tuple[float, float, float]


@kernel(allocates=True)
def largest_normal_tails(covariances: Floats, bounds: Floats, both_sides: bool, tails: Floats) -> None:
    """For each row, the chance that a standardised score, or its size, reaches the bound; NaN if the rank is above 3.

    Scores without variance are left out.
    """
    size = covariances.shape[1]
    vectors, points = np.empty((size, size + 3)), np.empty((2 * size, size + 3))
    for row in range(len(covariances)):
        rank = _factorise(covariances[row], vectors)
        count = _distinct_directions(vectors, both_sides, points)
        rule = _FINE if abs(bounds[row]) < _NEAR_ZERO else _COARSE
        tails[row] = _tail(points[:count], bounds[row], both_sides, rule) if rank <= 3 else np.nan


@kernel(allocates=True)
def sampled_normal_tails(covariances: Floats, bounds: Floats, both_sides: bool, normals: Floats, tails: Floats) -> None:
    """The same at any rank, from points of a standard normal with a coordinate for each score.

    Given the part w of u that is across aᵢ, score i is the largest once it passes T = max aⱼ·w / (1 − aᵢ·aⱼ). So the
    tail is the sum over i of E Q(max(z, T)), whose relative error stays bounded however far out z lies.
    """
    size = covariances.shape[1]
    vectors, points = np.empty((size, size + 3)), np.empty((2 * size, size + 3))
    for row in range(len(covariances)):
        _factorise(covariances[row], vectors)
        count = _distinct_directions(vectors, both_sides, points)
        cosines, scores = _products(points[:count], points[:count]), _products(normals, points[:count])
        z, total, sides = bounds[row], 0.0, 2 if both_sides else 1
        whole = _normal_tail(z)
        for draw in range(len(normals)):
            for i in range(count // sides):
                least = z
                for j in range(count):
                    if j != i:
                        least = max(least, (scores[draw, j] - cosines[i, j] * scores[draw, i]) / (1 - cosines[i, j]))
                total += _normal_tail(least) if least > z else whole
        tails[row] = min(1.0, sides * total / len(normals))


@kernel(allocates=True)
def _products(first: Floats, second: Floats) -> Floats:
    products = np.zeros((len(first), len(second)))
    for i in range(len(first)):
        for j in range(len(second)):
            for k in range(first.shape[1]):
                products[i, j] += first[i, k] * second[j, k]
    return products


@kernel()
def _factorise(covariance: Floats, vectors: Floats) -> int:
    """Cholesky's factor of the correlations, taking the least explained score first. Returns the rank."""
    size = len(covariance)
    for i in range(size):
        for k in range(vectors.shape[1]):
            vectors[i, k] = 0.0
    for rank in range(size):
        pivot, most = 0, 0.0
        for i in range(size):
            left = _unexplained(covariance, vectors, i, i, rank)
            if left > most:
                pivot, most = i, left
        if most < (_ROUNDING if rank < 3 else _NEGLIGIBLE):
            return rank
        for i in range(size):
            vectors[i, rank] = _unexplained(covariance, vectors, i, pivot, rank) / sqrt(most)
    return size


@kernel(inline=True)
def _unexplained(covariance: Floats, vectors: Floats, i: int, j: int, rank: int) -> float:
    """The correlation of two scores, less what the first `rank` coordinates account for."""
    if covariance[i, i] <= 0 or covariance[j, j] <= 0:
        return 0.0
    left: float = covariance[i, j] / (sqrt(covariance[i, i]) * sqrt(covariance[j, j]))
    for k in range(rank):
        left -= vectors[i, k] * vectors[j, k]
    return left


@kernel()
def _distinct_directions(vectors: Floats, both_sides: bool, points: Floats) -> int:
    """With `both_sides`, their opposites follow them."""
    count, width = 0, vectors.shape[1]
    for i in range(len(vectors)):
        length = 0.0
        for k in range(width):
            length += vectors[i, k] ** 2
        new = length > 0.5
        for k in range(width):
            points[count, k] = vectors[i, k] / sqrt(length)
        for j in range(count):
            gap = 0.0
            for k in range(width):
                gap += (points[count, k] - points[j, k]) ** 2
            new &= gap > _SAME_DIRECTION**2
        count += new
    if not both_sides:
        return count
    for i in range(count):
        for k in range(width):
            points[count + i, k] = -points[i, k]
    return 2 * count


@kernel()
def _tail(points: Floats, z: float, both_sides: bool, rule: Floats) -> float:
    if len(points) < 2:
        return _normal_tail(z)
    # Below 0 it is the complement that is integrated, over the polygons on the far side of the sphere.
    side = 1.0 if z >= 0 else -1.0
    # With both sides, each edge has its like across the sphere, so half of them do.
    sides, shortfall = 2 if both_sides else 1, 0.0
    count = len(points) // sides
    for i in range(count):
        for own in range(i):
            for j in range(own, len(points), count):
                height, start, stop = _edge(points, i, j, side)
                if start < stop:
                    # Two polygons share the edge, hence π for 2π.
                    shortfall += sides * _edge_integral(abs(z), height, start, stop, rule) / pi
    return min(1.0, (len(points) * _normal_tail(z) if z >= 0 else 1.0) - shortfall)


@kernel()
def _edge(points: Floats, i: int, j: int, side: float) -> Vector:
    """The distance from aᵢ to its polygon's edge with aⱼ's, and that edge's ends, measured from its nearest point."""
    own, other = _at(points, i), _at(points, j)
    apart, between = _add(other, -1.0, own), _add(other, 1.0, own)
    if _dot(between, between) < _SAME_DIRECTION**2:
        return 0.0, 0.0, 0.0
    nearest = _add((0.0, 0.0, 0.0), side / _dot(between, own), between)
    along = _unit(_cross(own, apart))
    start, stop = -inf, inf
    for k in range(len(points)):
        if k != i and k != j:
            rival = _add(_at(points, k), -1.0, own)
            slope, lead = _dot(rival, along), _dot(rival, nearest)
            if slope > 0:
                stop = min(stop, -lead / slope)
            elif slope < 0:
                start = max(start, -lead / slope)
            elif lead > 0:
                stop = -inf
    return sqrt(_dot(apart, apart) / _dot(between, between)), start, stop


@kernel()
def _edge_integral(z: float, height: float, start: float, stop: float, rule: Floats) -> float:
    """∫ Q(z √(1 + T²)) / √(1 + T²) dθ, as Q(z) times the angle less a remainder that stays smooth near aᵢ."""
    whole = _normal_tail(z)
    scale = hypot(height, 1 / sqrt(1 + z * z / 4))
    remainder = 0.0
    # The remainder peaks at the nearest point, so each side of it gets its own rule.
    for low, high in ((start, min(stop, 0.0)), (max(start, 0.0), stop)):
        first, last = _folded(low / scale), _folded(high / scale)
        if last - first > _NO_LENGTH:
            for k in range(rule.shape[1]):
                u = (first + last + rule[0, k] * (last - first)) / 2
                unfolding = 1 / (1 - u * u)
                squared = height**2 + (2 * scale * u * unfolding) ** 2
                stretch = sqrt(1 + squared)
                turn = height * scale * (1 + u * u) * unfolding**2 / squared
                remainder += (whole - _normal_tail(z * stretch) / stretch) * turn * rule[1, k] * (last - first)
    return whole * (atan(stop / height) - atan(start / height)) - remainder


@kernel(inline=True)
def _folded(t: float) -> float:
    """The u in [−1, 1] with t = 2u / (1 − u²): it brings an endless edge within bounds, more cheaply than an angle."""
    return copysign(1.0, t) if abs(t) > 1e15 else t / (1 + sqrt(1 + t * t))


@kernel(inline=True)
def _normal_tail(z: float) -> float:
    return erfc(z / sqrt(2.0)) / 2


@kernel(inline=True)
def _at(vectors: Floats, i: int) -> Vector:
    return vectors[i, 0], vectors[i, 1], vectors[i, 2]


@kernel(inline=True)
def _add(a: Vector, times: float, b: Vector) -> Vector:
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


@kernel(inline=True)
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel(inline=True)
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel(inline=True)
def _unit(a: Vector) -> Vector:
    return _add((0.0, 0.0, 0.0), 1 / sqrt(_dot(a, a)), a)
