"""How far the trials of each cell get: their dates, events and patients, and where they stop."""

from typing import Any

import numpy as np

from efbench.arrays import Bools, Floats
from efbench.methods.contract import Status
from efbench.study.measures.stopping import held
from efbench.study.store.parquet import PROGRESS
from efbench.study.store.replicates import SpanValues


class Spread:
    """The count, mean and standard deviation of a quantity, for an array of groups whose values come in parts."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._count, self._total, self._squares = np.zeros((3, *shape))
        self._origin = np.full(shape, np.nan)

    def add(self, place: Any, values: Floats, counted: Bools) -> None:
        """Values are taken from their group's largest in its first part, so that a constant has no spread at all."""
        first = np.fmax.reduce(np.where(counted, values, np.nan), axis=-1)
        origin = self._origin[place] = np.where(np.isnan(self._origin[place]), first, self._origin[place])
        gaps = np.where(counted, values - origin[..., None], 0)
        self._count[place] += counted.sum(axis=-1)
        self._total[place] += gaps.sum(axis=-1)
        self._squares[place] += (gaps * gaps).sum(axis=-1)

    def columns(self, name: str) -> dict[str, Floats]:
        with np.errstate(divide="ignore", invalid="ignore"):
            shift = self._total / self._count
            sd = np.sqrt(np.maximum(self._squares - shift * self._total, 0) / (self._count - 1))
            return {name: self._origin + shift, f"{name}_mcse": sd / np.sqrt(self._count), f"{name}_sd": sd}


class Progress:
    """Sums over (cells, methods) at the trials' stops, and over (cells, looks, methods) at each look."""

    def __init__(self, cells: int, looks: int, methods: int) -> None:
        self._at_stop = {name: Spread((cells, methods)) for name in PROGRESS}
        self._at_look = {name: Spread((cells, looks, methods)) for name in PROGRESS}
        outcomes = ("reached", "untested", "efficacy", "futility", "stopped")
        self._counts = {name: np.zeros((cells, looks, methods)) for name in outcomes}
        self._trials = np.zeros((cells, 1, methods))

    def add(self, cell: int, stopped: SpanValues, ok: Bools, alpha: float) -> None:
        looks = stopped.every_look
        place, number = (cell, slice(len(looks))), np.arange(1, len(looks) + 1)[:, None, None]
        reached, here = ok & held(looks) & (stopped["look"] >= number), ok & (stopped["look"] == number)
        outcomes = {
            "reached": reached,
            "untested": reached & np.array([look["status"] != Status.OK for look in looks]),
            "efficacy": here & (stopped["pvalue"] <= alpha),
            "futility": here & (stopped["futile"] == 1),
            "stopped": here,
        }
        self._trials[cell] += ok.sum(axis=1)
        for name, flags in outcomes.items():
            self._counts[name][place] += flags.sum(axis=-1)
        for name in PROGRESS:
            self._at_stop[name].add(cell, stopped[name], ok)
            self._at_look[name].add(place, np.array([look[name] for look in looks]), reached)

    def at_stop(self) -> dict[str, Floats]:
        return {key: values for name in PROGRESS for key, values in self._at_stop[name].columns(name).items()}

    def by_look(self) -> dict[str, Floats]:
        """Chances are shares of all trials. Dates, events and patients are among those that reach the look."""
        columns: dict[str, Floats] = {}
        with np.errstate(divide="ignore", invalid="ignore"):
            for name, count in self._counts.items():
                rate = count / self._trials
                columns |= {name: rate, f"{name}_mcse": np.sqrt(rate * (1 - rate) / self._trials)}
        for name, spread in self._at_look.items():
            columns |= spread.columns("date" if name == "duration" else name)
        return columns
