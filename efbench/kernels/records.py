"""A sampler's state as one NumPy record, which a kernel can change in place and passes at no cost."""

from inspect import get_annotations
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

Trace = Any
"""An array with a record of named parameters for each draw."""
_LINE = 64
"""The bytes in a cache line. A vector that straddles two is slow to store and to load again."""


class Record:
    """A subclass's annotations are its fields: `int`, `float`, a record, or `Annotated[array type, dtype, length]`."""

    dtype: ClassVar[np.dtype]

    def __init_subclass__(cls) -> None:
        formats, offsets, end = [], [], 0
        for hint in get_annotations(cls).values():
            kind, *length = getattr(hint, "__metadata__", (hint,))
            formats.append(np.dtype((getattr(kind, "dtype", kind), tuple(length))))
            offsets.append(_rounded_up(end, min(formats[-1].itemsize, _LINE)))
            end = offsets[-1] + formats[-1].itemsize
        layout = {"names": list(get_annotations(cls)), "formats": formats, "offsets": offsets}
        cls.dtype = np.dtype(layout | {"itemsize": _rounded_up(end, _LINE)}, align=True)  # type: ignore[call-overload]

    @classmethod
    def new(cls) -> Self:
        """Not yet filled in. Only kernels can reach the fields as attributes."""
        return cast(Self, aligned(1, cls.dtype)[0])


def aligned(size: int, dtype: DTypeLike = np.float32, at: int = 0) -> NDArray[Any]:
    """An empty array whose entry `at` begins a cache line."""
    step = np.dtype(dtype).itemsize
    memory = np.empty(size * step + _LINE, np.uint8)
    first = -(memory.ctypes.data + at * step) % _LINE
    return memory[first : first + size * step].view(dtype)


def _rounded_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit
