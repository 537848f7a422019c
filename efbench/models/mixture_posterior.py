"""What a fitted mixture has beyond any other posterior: prior draws, a predictive loss, and a subject to describe."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, get_args

import numpy as np

from efbench.arrays import Floats
from efbench.errors import InputError, unknown
from efbench.models.contract import Chain, Length
from efbench.models.loss import Pairing, PredictiveLoss, predictive_loss
from efbench.models.mixture import MixtureChain, MixtureModel
from efbench.models.posterior import Posterior


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MixturePosterior(Posterior):
    """The `Posterior` of `ef-dpm`, `sp-dpm` or `so-dpm`, which has three more methods.

    With covariates, its curves are those of a subject at their means.

    Methods
    -------
    at
    sample_prior
    gelfand_ghosh

    Examples
    --------
    >>> import efbench
    >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
    >>> post = efbench.fit(arms.x, arms.y, draws=200, rng=1)
    >>> isinstance(post, efbench.MixturePosterior)
    True
    """

    fitted: MixtureModel
    sampled: list[MixtureChain]
    shifts: Floats | None = None
    """z′β of the subject whom the curves describe, on the standardised scale."""

    def at(self, covariates: Mapping[str, float]) -> Self:
        """The same fit, describing a subject with other covariates.

        Parameters
        ----------
        covariates : dict
            The subject's values, by name. Those left out stay at their means.

        Returns
        -------
        MixturePosterior

        Examples
        --------
        >>> import efbench
        >>> x, y = [1.0, 2.1, 2.9, 4.2, 5.0], [2.0, 3.2, 3.9, 5.1, 6.2]
        >>> ages = {"age": [30, 40, 50, 60, 70]}
        >>> post = efbench.fit(x, y, "sp-dpm", covariates=(ages, ages), draws=200, rng=1)
        >>> young, old = (efbench.band(post.at({"age": age}).quantile(0.5)[0]).median for age in (30, 70))
        >>> print(young < old)
        True
        """
        shifts = np.zeros((self.chains, self.draws))
        for name, value in covariates.items():
            if name not in self.coefficients:
                raise InputError(unknown("covariate", name, self.coefficients))
            shifts += self.coefficients[name] * (value - self.fitted.covariates[name].mean())
        return replace(self, shifts=shifts / self.fitted.scale.spread)

    def sample_prior(self, draws: int = 4000, rng: int | np.random.Generator | None = None) -> Self:
        """Draw from this fit's prior, to see what it assumes.

        Parameters
        ----------
        draws : int
            The number of independent draws.
        rng : int or numpy.random.Generator, optional
            The seed. Without one, anything that is sampled differs from call to call.

        Returns
        -------
        MixturePosterior
            It has one chain, and the same methods as the fit.

        Examples
        --------
        >>> import efbench
        >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
        >>> post = efbench.fit(arms.x, arms.y, draws=200, rng=1)
        >>> post.sample_prior(500, rng=1).precedence().shape
        (1, 500)
        """
        nobody, seed = np.empty(0, np.int64), int(np.random.default_rng(rng).integers(2**63))
        return replace(self, sampled=[self.fitted.chain(seed, nobody, nobody, Length(draws, warmup=2))], shifts=None)

    def gelfand_ghosh(self, pairing: Pairing = "rank") -> PredictiveLoss:
        """Gelfand and Ghosh's posterior predictive loss.

        It is on the transformed scale, so compare it only among fits with one transform.

        Parameters
        ----------
        pairing : {"rank", "atom"}
            How observations meet their replicates. `atom` is Kottas's version, which favours narrow kernels.

        Returns
        -------
        PredictiveLoss
            The misfit `g_x` and `g_y`, the variance `p_x` and `p_y`, and their sum `d`. Smaller is better.

        Examples
        --------
        >>> import efbench
        >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
        >>> post = efbench.fit(arms.x, arms.y, draws=200, rng=1)
        >>> loss = post.gelfand_ghosh()
        >>> print(loss.d > loss.g_x + loss.g_y > 0)
        True
        """
        if pairing not in get_args(Pairing):
            raise InputError(unknown("pairing", pairing, get_args(Pairing)))
        return predictive_loss(self.fitted, self.sampled, self.arms.x.n, pairing)

    def _described(self) -> Sequence[Chain]:
        if self.shifts is None:
            return self.sampled
        return [chain.shifted(shifts) for chain, shifts in zip(self.sampled, self.shifts, strict=True)]
