"""What holds `adaptive-dpm` to its size where the arms are not exchangeable.

With unequal censoring and few events, a small wide arm or very unequal spread, relabelled data are unlike the real
ones. The ranks' bound allows for all of those. So what it takes from the ranks' deviate is taken from each score's, as
far as the two are correlated, and no p-value may be smaller than the normal tail of what is left.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.kernels.evidence import ALTERNATIVES, RANKS, Parts
from efbench.methods.adaptive.evidence import Evidence
from efbench.methods.asymptotic import normal_pvalue
from efbench.methods.contract import Method, Request, Results
from efbench.methods.rank_bound import hold_to_ranks


def least_pvalues(
    method: Method,
    arms: TwoArms,
    request: Request,
    statistics: Floats,
    evidence: Sequence[Evidence],
    parts: Sequence[Parts],
) -> Floats:
    """For each data set, from the mean of its alternatives' deviates, weighted by their shares of the evidence."""
    _, z, up, down, trust = (np.array(column) for column in zip(*parts, strict=True))
    sign = np.where(statistics < 0, -1.0, 1.0)
    z, logs = z[:, :ALTERNATIVES] * sign[:, None], np.where(trust > 0, np.where(sign[:, None] > 0, up, down), -1e300)
    shares = trust * np.exp(logs - logs.max(axis=1, keepdims=True))
    ranks = np.maximum(z[:, RANKS], 0)
    supported = ranks if arms.strata is not None else np.minimum(ranks, _supported_deviates(method, arms, request))
    correlation = np.maximum([own.constants.correlation[RANKS, :ALTERNATIVES] for own in evidence], 0)
    left = z - correlation * (ranks - supported)[:, None]
    mean = (shares * left).sum(axis=1) / np.maximum(shares.sum(axis=1), 1e-300)
    return normal_pvalue(sign * np.maximum(mean, supported), request.alternative)


def _supported_deviates(method: Method, arms: TwoArms, request: Request) -> Floats:
    held = Results.of(arms.batch_size, pvalue=0)
    hold_to_ranks(method, arms, Request("two-sided", request.seeds), held, shares=np.ones(arms.batch_size))
    return np.asarray(-ndtri(held.pvalue / 2))
