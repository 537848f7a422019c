from scipy.special import ndtr

import efbench


@efbench.generator(null={"shift": 0}, precedence=lambda shift: ndtr(shift / 2**0.5))
def shifted(rng, n_x, n_y, shift=0.0):
    return rng.normal(size=n_x), rng.normal(shift, size=n_y)


@efbench.method(estimand="precedence")
def pair_share(x, y, rng, fails_above=9.0, error=0.12):
    if x[0] > fails_above:
        return float("nan")
    share = (x[:, None] < y).mean() + rng.normal(0, 1e-3)
    pvalue = 2 * ndtr(-abs(share - 0.5) / error)
    return {"pvalue": pvalue, "estimate": share, "interval": (share - 2 * error, share + 2 * error)}
