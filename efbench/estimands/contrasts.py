"""Differences and ratios of one summary of each arm."""

from efbench.estimands.contract import Estimand


class MeanDifference(Estimand):
    name, label = "mean-difference", "mean difference"


class RestrictedMeanDifference(Estimand):
    name, label = "rmst-difference", "restricted mean difference"


class HazardRatio(Estimand):
    name, label = "hazard-ratio", "hazard ratio"
    null = 1.0
