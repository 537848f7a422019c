"""A fit for programs: its summary as JSON, and its draws as NetCDF in ArviZ's layout."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from efbench.analysis.fit import Analysis
from efbench.analysis.fit_summary import estimates, extrapolated, hyperparameters, quantities
from efbench.arrays import Floats
from efbench.models.posterior import Posterior
from efbench.version import __version__

if sys.platform == "darwin":  # netCDF4 has no wheels for most versions of macOS.
    from h5netcdf.legacyapi import Dataset
else:
    from netCDF4 import Dataset

REPORT, SUMMARY, DRAWS = "report.html", "summary.json", "draws.nc"


def summary_json(analysis: Analysis) -> str:
    arms, post, level = analysis.arms, analysis.post, analysis.settings.level
    summary = {
        "efbench_version": __version__,
        "model": post.model,
        "transform": post.transform,
        **dict(zip(("x", "y", "n_x", "n_y"), (*arms.labels, arms.x.n, arms.y.n), strict=True)),
        "left_out": [asdict(rows) for rows in arms.left_out],
        "notes": arms.notes,
        "warnings": analysis.warnings,
        "level": level,
        **analysis.limits._asdict(),
        **analysis.estimates,
        "extrapolated": list(extrapolated(post)),
        "coefficients": estimates(post.coefficients, level),
        "at": analysis.settings.at,
        "hyperparameters": estimates(hyperparameters(post), level),
        "gelfand_ghosh": {name: loss._asdict() | {"d": loss.d} for name, loss in analysis.losses.items()},
        "adequate": post.diagnostics.adequate,
        "diagnostics": {name: mixing._asdict() for name, mixing in post.diagnostics.quantities.items()},
        "prior": post.prior,
        "chains": post.chains,
        "draws": post.draws,
        "seed": analysis.settings.seed,
    }
    # JSON has neither NaN nor infinity, so they are read back as null.
    plain = json.loads(json.dumps(summary, default=asdict), parse_constant=lambda _: None)
    return json.dumps(plain, indent=2) + "\n"


def draws_netcdf(analysis: Analysis) -> bytes:
    groups = {"posterior": (analysis.post, analysis.draws)}
    if analysis.prior:
        groups["prior"] = analysis.prior, quantities(analysis.prior, analysis.limits)
    # netCDF4 can build a file in memory, but it then loses the order of its variables and cannot be added to.
    with TemporaryDirectory(prefix="efbench-") as folder:
        path = Path(folder, DRAWS)
        try:
            with Dataset(path, "w") as file:
                for name, (post, functionals) in groups.items():
                    _write_group(file.createGroup(name), post, functionals)
        except RuntimeError as error:  # all that HDF5 says of a failed write
            raise OSError(f"cannot write {path} ({error}); is that disk full?") from error
        return path.read_bytes()


def _write_group(group: Any, post: Posterior, functionals: dict[str, Floats]) -> None:
    group.inference_library, group.inference_library_version, group.model = "efbench", __version__, post.model
    for name, size in (("chain", post.chains), ("draw", post.draws)):
        group.createDimension(name, size)
        group.createVariable(name, "i8", (name,))[:] = np.arange(size)
    for name, draws in (functionals | hyperparameters(post)).items():
        group.createVariable(name, "f8", ("chain", "draw"))[:] = draws
    if effects := post.coefficients:
        names = np.array(list(effects), dtype=object)
        group.createDimension("covariate", names.size)
        group.createVariable("covariate", str, ("covariate",))[:] = names
        group.createVariable("beta", "f8", ("chain", "draw", "covariate"))[:] = np.stack(list(effects.values()), -1)
