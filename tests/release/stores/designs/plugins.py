import numpy as np

import efbench


@efbench.method(takes="any")
def checksum(x, y):
    """A number that changes with any end of any observation, and with their order."""
    ends = np.arctan(np.concatenate([x.lower, x.upper, y.lower, y.upper]))
    return {"pvalue": 1.0, "statistic": ends @ np.arange(1, ends.size + 1)}
