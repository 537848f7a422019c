"""A fitted model, and its functionals: written once for all models."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from efbench import display
from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.data.resolution import Resolution
from efbench.errors import InputError
from efbench.estimands.precedence import PRECEDENCE
from efbench.models.contract import Chain, Model
from efbench.models.diagnostics import Diagnostics, diagnose
from efbench.models.laws import Laws

Pair = tuple[Floats, Floats]

_FINE_BINS = 256
_ROUNDING = 1e-6


class Band(NamedTuple):
    """Pointwise summaries of draws."""

    mean: Floats
    median: Floats
    lower: Floats
    upper: Floats


def band(draws: Floats, level: float = 0.95) -> Band:
    """Summarise posterior draws by their mean, their median and an equal-tailed credible band.

    Parameters
    ----------
    draws : ndarray
        Of shape (chains, draws, ...), as from any method of a `Posterior`.
    level : float
        The band's probability at each point.

    Returns
    -------
    Band
        A named tuple of `mean`, `median`, `lower` and `upper`. Each has the shape of one draw.

    Examples
    --------
    >>> import efbench
    >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
    >>> post = efbench.fit(arms.x, arms.y, draws=200, rng=1)
    >>> of_x, of_y = post.survival([100, 365, 730])
    >>> efbench.band(of_x).lower.shape
    (3,)
    """
    pooled = np.moveaxis(draws.reshape(-1, *draws.shape[2:]), 0, -1)
    # Order statistics, so that an infinite draw is never interpolated.
    ranks = np.round(np.array([0.5, (1 - level) / 2, (1 + level) / 2]) * (pooled.shape[-1] - 1)).astype(int)
    ordered = np.sort(np.ascontiguousarray(pooled), axis=-1)
    return Band(pooled.mean(axis=-1), *(ordered[..., rank][()] for rank in ranks))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Posterior:
    """The result of `fit`: draws of both arms' distributions.

    Each method gives an array of shape (chains, draws), followed by the shape of its grid. All are on the data's own
    scale. `efbench.band` summarises any of them.

    Attributes
    ----------
    model, transform : str
        The model's name, and the scale on which it was fitted.
    chains, draws : int
        The number of chains, and of draws in each.
    prior : dict
    parameters : dict of ndarray
    coefficients : dict of ndarray
    diagnostics : Diagnostics

    Methods
    -------
    precedence
    cdf
    survival
    density
    hazard
    quantile
    median_difference
    roc

    Examples
    --------
    >>> import efbench
    >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
    >>> post = efbench.fit(arms.x, arms.y, draws=200, rng=1)
    >>> post.model, post.transform, post.chains, post.draws
    ('ef-dpm', 'log', 4, 200)
    """

    fitted: Model
    arms: TwoArms
    sampled: Sequence[Chain]

    @property
    def model(self) -> str:
        return self.fitted.name

    @property
    def transform(self) -> str:
        return self.fitted.transform

    @property
    def prior(self) -> dict[str, Any]:
        """As used, with every default filled in."""
        return dict(self.fitted.prior.model_dump(exclude_none=True, warnings=False))

    @property
    def chains(self) -> int:
        return len(self.sampled)

    @property
    def draws(self) -> int:
        return self.sampled[0].draws

    @cached_property
    def parameters(self) -> dict[str, Floats]:
        """Hyperparameters and coefficients by name, on the transformed scale."""
        names = self.sampled[0].parameters
        return {name: np.array([chain.parameters[name] for chain in self.sampled]) for name in names}

    @property
    def coefficients(self) -> dict[str, Floats]:
        """Each covariate's effect per unit, on the transformed scale."""
        return {name: self.parameters[f"beta[{name}]"] for name in self.fitted.covariates}

    def precedence(self, horizon: float | None = None, floor: float | None = None) -> Floats:
        """Draws of P(X < Y) + ½ P(X = Y).

        Parameters
        ----------
        horizon : float, optional
            Values above it count as tied.
        floor : float, optional
            Values at or below it count as tied.

        Returns
        -------
        ndarray

        Examples
        --------
        >>> import efbench
        >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
        >>> post = efbench.fit(arms.x, arms.y, draws=200, rng=1)
        >>> post.precedence(horizon=365).shape
        (4, 200)
        """
        if horizon is None and floor is None:
            return self._whole_precedence.copy()
        resolution = Resolution(-np.inf if floor is None else floor, np.inf if horizon is None else horizon)
        if not resolution.floor <= resolution.horizon:
            raise InputError(f"the floor ({floor}) must be a number no larger than the horizon ({horizon})")
        return self._precedence(resolution)

    def cdf(self, grid: ArrayLike) -> Pair:
        """Draws of each arm's distribution function.

        Parameters
        ----------
        grid : array_like
            The values at which to take it.

        Returns
        -------
        of_x, of_y : ndarray
            The draws for each arm.

        Examples
        --------
        >>> import efbench
        >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
        >>> post = efbench.fit(arms.x, arms.y, draws=200, rng=1)
        >>> of_x, of_y = post.cdf([100, 365, 730])
        >>> of_x.shape
        (4, 200, 3)
        """
        return self._per_arm(lambda laws, points: laws.cdf(points), grid)

    def survival(self, grid: ArrayLike) -> Pair:
        """Draws of each arm's survival function.

        Parameters
        ----------
        grid : array_like
            The values at which to take it.

        Returns
        -------
        of_x, of_y : ndarray
            The draws for each arm.

        Examples
        --------
        >>> import efbench
        >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
        >>> post = efbench.fit(arms.x, arms.y, draws=200, rng=1)
        >>> of_x, of_y = post.survival([100, 365, 730])
        >>> of_x.shape
        (4, 200, 3)
        """
        return self._per_arm(lambda laws, points: laws.survival(points), grid)

    def density(self, grid: ArrayLike) -> Pair:
        """Draws of each arm's density.

        The draws of `ef-dp` are discrete, so it gives a histogram with a bin around each point of the grid.

        Parameters
        ----------
        grid : array_like
            The values at which to take it.

        Returns
        -------
        of_x, of_y : ndarray
            The draws for each arm.

        Examples
        --------
        >>> import efbench
        >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
        >>> post = efbench.fit(arms.x, arms.y, draws=200, rng=1)
        >>> of_x, of_y = post.density([100, 365, 730])
        >>> of_x.shape
        (4, 200, 3)
        """
        return self._per_arm(lambda laws, points: laws.density(points), grid)

    def hazard(self, grid: ArrayLike) -> Pair:
        """Draws of each arm's hazard. It is NaN where a draw leaves no one at risk.

        Parameters
        ----------
        grid : array_like
            The values at which to take it.

        Returns
        -------
        of_x, of_y : ndarray
            The draws for each arm.

        Examples
        --------
        >>> import efbench
        >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
        >>> post = efbench.fit(arms.x, arms.y, draws=200, rng=1)
        >>> of_x, of_y = post.hazard([100, 365, 730])
        >>> of_x.shape
        (4, 200, 3)
        """

        def ratio(laws: Laws, points: Floats) -> Floats:
            survival = laws.survival(points)
            return laws.density(points) / np.where(survival > 0, survival, np.nan)

        return self._per_arm(ratio, grid)

    def quantile(self, probability: ArrayLike) -> Pair:
        """Draws of each arm's quantiles.

        For `ef-dp` a quantile is inf where a draw does not reach the probability before follow-up ends.

        Parameters
        ----------
        probability : array_like
            From 0 to 1.

        Returns
        -------
        of_x, of_y : ndarray
            The draws for each arm.

        Examples
        --------
        >>> import efbench
        >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
        >>> post = efbench.fit(arms.x, arms.y, draws=200, rng=1)
        >>> of_x, of_y = post.quantile([0.25, 0.5])
        >>> of_x.shape
        (4, 200, 2)
        """
        return self._per_arm(lambda laws, points: laws.quantile(points), _probabilities(probability))

    def median_difference(self) -> Floats:
        """Draws of Y's median less X's. It is NaN where neither is reached.

        Returns
        -------
        ndarray

        Examples
        --------
        >>> import efbench
        >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
        >>> post = efbench.fit(arms.x, arms.y, draws=200, rng=1)
        >>> post.median_difference().shape
        (4, 200)
        """
        median_x, median_y = self.quantile(0.5)
        with np.errstate(invalid="ignore"):
            return median_y - median_x

    def roc(self, grid: ArrayLike) -> Floats:
        """Draws of the ROC curve, which runs straight across ties.

        Parameters
        ----------
        grid : array_like
            False positive rates: the values of P(X > c).

        Returns
        -------
        ndarray
            P(Y > c) at the same cut-offs c.

        Examples
        --------
        >>> import efbench
        >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
        >>> post = efbench.fit(arms.x, arms.y, draws=200, rng=1)
        >>> post.roc([0.1, 0.2]).shape
        (4, 200, 2)
        """
        bins = self.sampled[0].tie_edges(_FINE_BINS)

        def curve(x: Laws, y: Laws, rates: Floats) -> Floats:
            if bins is None:
                return y.survival(x.quantile(1 - rates))
            corners = zip(x.survival(bins)[:, ::-1], y.survival(bins)[:, ::-1], strict=True)
            return np.array([np.interp(rates, np.r_[0, false, 1], np.r_[0, true, 1]) for false, true in corners])

        return self._over_grid(curve, _probabilities(grid))

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """R-hat and effective sample sizes of the precedence, both medians and any coefficients.

        `adequate` says whether all are good enough, and `problems` names those that are not.
        """
        return diagnose(self._monitored())

    def __repr__(self) -> str:
        summary = band(self.precedence())
        return (
            f"<{self.model} fit, transform {self.transform}, {self.chains} × {self.draws} draws: "
            f"precedence {summary.mean:.3f} (95% interval {summary.lower:.3f} to {summary.upper:.3f})>"
        )

    def _repr_html_(self) -> str:
        return display.as_html(self)

    @cached_property
    def _whole_precedence(self) -> Floats:
        return self._precedence(Resolution())

    def _described(self) -> Sequence[Chain]:
        """The chains of the subject whom the functionals describe."""
        return self.sampled

    def _precedence(self, resolution: Resolution) -> Floats:
        draws = np.array([chain.precedence(resolution, _FINE_BINS) for chain in self._described()])
        if self.fitted.constraint:  # Where the arms coincide, rounding alone would put half of the draws below ½.
            draws[np.abs(draws - PRECEDENCE.null) < _ROUNDING] = PRECEDENCE.null
        return draws

    def _monitored(self) -> dict[str, Floats]:
        median_x, median_y = self.quantile(0.5)
        coefficients = {name: draws for name, draws in self.parameters.items() if name.startswith("beta[")}
        return {"precedence": self.precedence(), "median_x": median_x, "median_y": median_y} | coefficients

    def _per_arm(self, functional: Callable[[Laws, Floats], Floats], grid: ArrayLike) -> Pair:
        both = self._over_grid(lambda x, y, points: np.array([functional(x, points), functional(y, points)]), grid)
        return both[0], both[1]

    def _over_grid(self, functional: Callable[[Laws, Laws, Floats], Floats], grid: ArrayLike) -> Floats:
        points = np.asarray(grid, dtype=np.float64)
        if np.isnan(points).any():
            raise InputError("the grid holds a NaN")
        blocks = (block for chain in self._described() for block in chain.blocks())
        values = np.concatenate([functional(x, y, points.flatten()) for x, y in blocks], axis=-2)
        return values.reshape(*values.shape[:-2], self.chains, self.draws, *points.shape)


def _probabilities(given: ArrayLike) -> Floats:
    values = np.asarray(given, dtype=np.float64)
    if not ((values >= 0) & (values <= 1)).all():
        raise InputError("probabilities must lie between 0 and 1")
    return values
