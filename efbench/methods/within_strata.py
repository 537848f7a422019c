"""A permutation test within strata, for a method that has no way of its own to combine them."""

from dataclasses import replace

import numpy as np

from efbench.arrays import Floats, Ints
from efbench.data.arms import TwoArms
from efbench.errors import InputError
from efbench.methods.contract import Method, Request, Results, Status
from efbench.methods.registry import method_class, method_names

_CENTRING_ORDERS = 400


def for_strata(method: Method) -> Method:
    """The method as it is to test data in strata. Refuses one that cannot."""
    if method.takes_strata:
        return method
    bayesian = hasattr(method, "model")
    if method.calibration == "permutation" and not bayesian:
        return _WithinStrata(
            pooled=method, calibration="permutation", permutations=method.permutations, level=method.level
        )
    able = ", ".join(name for name in method_names() if method_class(name).takes_strata)
    other_way = "" if bayesian else " unless its `calibration` is `permutation`"
    raise InputError(f"{method.name} cannot compare within strata{other_way}; these can: {able}")


class _WithinStrata(Method):
    """The statistic of the pooled strata, less what the strata alone would make it. A pooled estimate would mislead."""

    name = "the permutation test within strata"

    pooled: Method

    def evaluate(self, arms: TwoArms, request: Request) -> Results:
        found = self.pooled.evaluate(replace(arms, strata=None), request)
        results = Results.of(arms.batch_size, pvalue=found.pvalue, statistic=found.statistic, status=found.status)
        results.errors, results.floor, results.horizon = found.errors, found.floor, found.horizon
        for row in np.flatnonzero(found.status == Status.OK):
            results.statistic[row] = self.statistics(arms[row], np.arange(arms.n)[None], request[[row]])[0]
        return results

    def statistics(self, arms: TwoArms, orders: Ints, request: Request) -> Floats:
        # One seed gives every order the same centre. It rests on no order in particular, so the test stays exact.
        centring = arms.random_orders(np.random.default_rng(0), min(_CENTRING_ORDERS, 2**22 // arms.n))
        plain = replace(arms, strata=None)
        centre = np.nanmean(self.pooled.statistics(plain, centring, request))
        return np.asarray(self.pooled.statistics(plain, orders, request) - centre)

    def is_costly(self, arms: TwoArms) -> bool:
        return self.pooled.is_costly(arms)
