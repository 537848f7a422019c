"""The two-sample Anderson-Darling test."""

import numpy as np

from efbench.data.arms import TwoArms
from efbench.data.risk import empty_table, sorted_keys
from efbench.errors import InputError
from efbench.kernels.anderson_darling import signed_roots
from efbench.methods.asymptotic import mark_uninformative
from efbench.methods.contract import Alternative, Method, Request, Results


class AndersonDarling(Method):
    """The Anderson-Darling test of any difference between the arms, by permutation."""

    name = "anderson-darling"
    permutation_only = True

    @classmethod
    def claim(cls) -> str:
        return "{larger} and {smaller} have different distributions"

    def check_design(self, n_x: int, n_y: int, continuous: bool, alternative: Alternative) -> None:
        if alternative != "two-sided":
            raise InputError(f"{self.name} seeks a difference of any kind, so it cannot be one-sided")

    def evaluate(self, arms: TwoArms, request: Request) -> Results:
        self.check_design(arms.x.n, arms.y.n, False, request.alternative)
        keys, results = sorted_keys(arms), Results.of(arms.batch_size)
        signed_roots(keys, arms.x.n, empty_table(keys), results.statistic)
        mark_uninformative(results, np.isnan(results.statistic))
        return results
