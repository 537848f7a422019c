from pydantic import TypeAdapter

from efbench.generate.design import TwoLaws
from efbench.generate.distributions import Distribution
from efbench.generate.effects import Effect
from efbench.generate.observation import Observation

_distributions = TypeAdapter(Distribution)


def law(family, **parameters):
    return _distributions.validate_python({"family": family, **parameters})


def design(x, censoring=None, n=(50, 50), y_censoring=None, **effect):
    made = TwoLaws(*n, x, Effect(**effect).applied_to(x), Observation(x=censoring, y=y_censoring or censoring))
    made.check()
    return made


def block(made):
    return made.draw(1, 0, made.block)[0]
