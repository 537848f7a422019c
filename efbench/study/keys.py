"""Keys and seeds, hashed from definitions: never from names, labels or positions in a file."""

import json
from hashlib import sha256
from typing import Any

import numpy as np

from efbench.arrays import Seeds
from efbench.generate.design import Design
from efbench.methods.contract import Alternative, Method

DATA_REVISION = 1
"""Changes whenever a definition would give other data than before."""


def _digest(definition: Any) -> str:
    return sha256(json.dumps(definition, sort_keys=True).encode()).hexdigest()[:15]


def cell_key(design: Design, seed: int) -> str:
    # The letter keeps a spreadsheet from reading a key as a number.
    return "c" + _digest([DATA_REVISION, seed, design.definition()])


def method_key(method: Method, alternative: Alternative, alpha: float) -> str:
    return "f" + _digest([method.name, method.revision, method.model_dump(mode="json"), alternative, alpha])


def stream(key: str) -> int:
    return int(key, 16)


def method_seeds(cell: str, method: str, start: int, stop: int) -> Seeds:
    """One per replicate: SplitMix64's outputs from a state that the cell and the method set."""
    state = np.arange(start + 1, stop + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    state += np.uint64(stream(cell) ^ stream(method))
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ (state >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(state ^ (state >> np.uint64(31)))
