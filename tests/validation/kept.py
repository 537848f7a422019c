"""Where the long checks keep their replicates."""

import hashlib
from importlib.metadata import version
from pathlib import Path

import efbench

PACKAGE = Path(efbench.__file__).parent
RESULTS = Path(__file__).parents[2] / "results"


def code_digest(package=PACKAGE):
    """A hash of all that computes a replicate. A revision that someone forgot to raise cannot hide a change from it."""
    digest = hashlib.sha256(repr([version(name) for name in ("numpy", "scipy", "numba")]).encode())
    for path in sorted(package.rglob("*.py")):
        if path.relative_to(package).parts[0] not in ("cli", "report"):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def run(study, name, **settings):
    """The study's summary. Only this very code can have stored the replicates that it goes on from."""
    return efbench.run_study(study, RESULTS / f"validate-{code_digest()}" / name, report=False, **settings).summary
