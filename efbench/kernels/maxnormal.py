"""The tail of the largest of several standard normals whose correlation matrix has rank 3 or less.

Write them as aᵢ·u, for unit vectors aᵢ and a standard normal u in space. The directions in which aᵢ gives the largest
form a polygon on the plane that touches the unit sphere at aᵢ. In polar coordinates there, two of the three integrals
have closed forms: where the polygon's edge is T away, the directions dθ add

    [Q(z) − Q(z √(1 + T²)) / √(1 + T²)] dθ / 2π

to the tail, Q being the normal one. That leaves a smooth integral along each edge, for Gauss-Legendre quadrature.
"""

from math import atan, erfc, hypot, inf, pi, sqrt, tan

import numpy as np

from efbench.arrays import Floats
from efbench.kernels.jit import kernel

_SAME_DIRECTION = 1e-6
Vector = tuple[float, float, float]


@kernel(allocates=True)
def largest_normal_tails(vectors: Floats, bounds: Floats, nodes: Floats, weights: Floats, tails: Floats) -> None:
    """For each row, P(max aᵢ·u ≥ bound). Zero vectors are left out; the quadrature rule is on (−1, 1)."""
    points = np.empty((vectors.shape[1], 3))
    for row in range(len(vectors)):
        count = _distinct_directions(vectors[row], points)
        tails[row] = _tail(points[:count], bounds[row], nodes, weights)


@kernel()
def _distinct_directions(vectors: Floats, points: Floats) -> int:
    count = 0
    for i in range(len(vectors)):
        if _dot(_at(vectors, i), _at(vectors, i)) < 0.5:
            continue
        point, new = _unit(_at(vectors, i)), True
        for j in range(count):
            gap = _add(point, -1.0, _at(points, j))
            new &= _dot(gap, gap) > _SAME_DIRECTION**2
        points[count, 0], points[count, 1], points[count, 2] = point
        count += new
    return count


@kernel()
def _tail(points: Floats, z: float, nodes: Floats, weights: Floats) -> float:
    if len(points) < 2:
        return _normal_tail(z)
    # Below 0 it is the complement that is integrated, over the polygons on the far side of the sphere.
    side = 1.0 if z >= 0 else -1.0
    shortfall = 0.0
    for i in range(len(points)):
        for j in range(i):
            height, start, stop = _edge(points, i, j, side)
            if start < stop:
                # Two polygons share the edge, hence π for 2π.
                shortfall += _edge_integral(abs(z), height, start, stop, nodes, weights) / pi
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
def _edge_integral(z: float, height: float, start: float, stop: float, nodes: Floats, weights: Floats) -> float:
    """∫ Q(z √(1 + T²)) / √(1 + T²) dθ, as Q(z) times the angle less a remainder that stays smooth near aᵢ."""
    whole = _normal_tail(z)
    scale = hypot(height, 1 / sqrt(1 + z * z / 4))
    remainder = 0.0
    # The remainder peaks at the nearest point, so each side of it gets its own rule.
    for low, high in ((start, min(stop, 0.0)), (max(start, 0.0), stop)):
        if low < high:
            first, last = atan(low / scale), atan(high / scale)
            for k in range(nodes.size):
                slope = tan((first + last + nodes[k] * (last - first)) / 2)
                squared = height**2 + (scale * slope) ** 2
                stretch = sqrt(1 + squared)
                turn = height * scale * (1 + slope**2) / squared
                remainder += (whole - _normal_tail(z * stretch) / stretch) * turn * weights[k] * (last - first) / 2
    return whole * (atan(stop / height) - atan(start / height)) - remainder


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
