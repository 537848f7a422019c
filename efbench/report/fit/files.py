"""A fit for programs: its summary as JSON, and its draws as NetCDF in ArviZ's layout."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from efbench.analysis.fit import Analysis
from efbench.analysis.fit_summary import estimates, hyperparameters, quantities
from efbench.arrays import Floats
from efbench.errors import InputError
from efbench.models.posterior import Posterior
from efbench.version import __version__

REPORT, SUMMARY, DRAWS, FIGURES = "report.html", "summary.json", "draws.nc", "figures"
_WRITER = "efbench_version"


def claim_folder(folder: Path) -> None:
    """Refuse a folder in which a fit would replace anything but an earlier fit."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; --out names a folder")
    taken = [name for name in (SUMMARY, REPORT, DRAWS, FIGURES) if (folder / name).exists()]
    if taken and not (SUMMARY in taken and _WRITER.encode() in (folder / SUMMARY).read_bytes()[:100]):
        raise InputError(f"{folder / taken[0]} is not from an earlier fit, and is left alone; choose another --out")


def summary_json(analysis: Analysis) -> str:
    arms, post, level = analysis.arms, analysis.post, analysis.settings.level
    summary = {
        _WRITER: __version__,
        "model": post.model,
        "transform": post.transform,
        **dict(zip(("x", "y", "n_x", "n_y"), (*arms.labels, arms.x.n, arms.y.n), strict=True)),
        "left_out": [asdict(rows) for rows in arms.left_out],
        "notes": arms.notes,
        "warnings": analysis.warnings,
        "level": level,
        **analysis.limits._asdict(),
        **analysis.estimates,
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


def write_draws(analysis: Analysis, path: Path) -> None:
    # A notebook may hold the last fit's file open, so it is replaced, not written over.
    partial = path.with_name(f".{path.name}.tmp")
    with netCDF4.Dataset(partial, "w") as file:
        _write_group(file.createGroup("posterior"), analysis.post, analysis.draws)
        if analysis.prior:
            _write_group(file.createGroup("prior"), analysis.prior, quantities(analysis.prior, analysis.limits))
    partial.replace(path)


def _write_group(group: Any, post: Posterior, functionals: dict[str, Floats]) -> None:
    group.setncatts({"inference_library": "efbench", "inference_library_version": __version__, "model": post.model})
    for name, size in (("chain", post.chains), ("draw", post.draws)):
        group.createVariable(name, "i8", group.createDimension(name, size))[:] = np.arange(size)
    for name, draws in (functionals | hyperparameters(post)).items():
        group.createVariable(name, "f8", ("chain", "draw"))[:] = draws
    if effects := post.coefficients:
        names = np.array(list(effects), dtype=object)
        group.createVariable("covariate", str, group.createDimension("covariate", names.size))[:] = names
        group.createVariable("beta", "f8", ("chain", "draw", "covariate"))[:] = np.stack(list(effects.values()), -1)
