"""A field that a later release adds changes no key until a study sets it."""

from dataclasses import dataclass, replace

from efbench.data.law import Affine
from efbench.estimands.hypothesis import Hypothesis
from efbench.generate.censoring import Right
from efbench.generate.families.continuous import Normal
from efbench.generate.observation import Observation
from efbench.methods.classical.logrank import LogRank
from efbench.methods.registry import method_class
from efbench.models.priors import MixturePrior
from efbench.study.spec.keys import cell_key, method_key
from tests.generate.laws import design, law


class LaterNormal(Normal):
    skew: float = 0.0


class LaterRight(Right):
    delay: float | None = None


class LaterObservation(Observation):
    x: LaterRight
    y: LaterRight


@dataclass(frozen=True)
class LaterAffine(Affine):
    power: float = 1.0


class LaterLogRank(LogRank):
    stratified: bool = False


class LaterPrior(MixturePrior):
    tail: float = 3.0


class LaterMixtureTest(method_class("ef-dpm")):
    prior: LaterPrior = LaterPrior()


def test_cells():
    old = design(law("normal"), {"type": "right", "at": 1}, shift=1)

    def key(skew=0.0, delay=None, power=1.0):
        x = LaterNormal(family="normal", skew=skew)
        scheme = LaterRight(type="right", at=1, delay=delay)
        later = replace(old, x=x, y=LaterAffine(x, 1.0, 1.0, power), observation=LaterObservation(x=scheme, y=scheme))
        return cell_key(later, 1)

    assert key() == cell_key(old, 1)
    assert len({key(), key(skew=1), key(delay=2), key(power=2)}) == 4


def test_methods_and_their_priors():
    def key(method):
        return method_key(method, "less", 0.05, Hypothesis())

    assert key(LogRank()) == key(LaterLogRank()) != key(LaterLogRank(stratified=True))
    assert key(method_class("ef-dpm")()) == key(LaterMixtureTest()) != key(LaterMixtureTest(prior={"tail": 4}))
