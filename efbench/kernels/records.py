"""A sampler's state as one NumPy record, which a kernel can change in place and passes at no cost."""

from inspect import get_annotations
from typing import Any, ClassVar, Self, cast

import numpy as np

Trace = Any
"""An array with a record of named parameters for each draw."""


class Record:
    """A subclass's annotations are its fields: `int`, `float`, a record, or `Annotated[array type, dtype, length]`."""

    dtype: ClassVar[np.dtype]

    def __init_subclass__(cls) -> None:
        layouts = {name: getattr(hint, "__metadata__", (hint,)) for name, hint in get_annotations(cls).items()}
        fields = [(name, getattr(kind, "dtype", kind), *length) for name, (kind, *length) in layouts.items()]
        cls.dtype = np.dtype(fields, align=True)

    @classmethod
    def new(cls) -> Self:
        """Not yet filled in. Only kernels can reach the fields as attributes."""
        return cast(Self, np.empty(1, cls.dtype)[0])
