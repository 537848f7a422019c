"""What this machine grants a run."""

import os
from contextlib import suppress
from pathlib import Path

from efbench.errors import InputError
from efbench.words import counted, notify


def worker_count(jobs: int | None = None) -> int:
    """`jobs`, or else the cores within this process's affinity and quota; and never more than Slurm granted."""
    if jobs is None:
        from joblib import cpu_count

        return min(cores := int(cpu_count()), _slurm_grant() or cores)
    if (granted := _slurm_grant()) and jobs > granted:
        notify(f"Slurm granted {counted(granted, 'CPU')}, so that is the number of jobs, and not {jobs}")
        return granted
    return jobs


def _slurm_grant() -> int | None:
    """Without CPU binding, only the environment says so."""
    values = (os.environ.get(name, "") for name in ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"))
    return next((int(value) for value in values if value.isdecimal() and int(value)), None)


def check_memory(needed: float, what: str) -> None:
    """Refuse what cannot fit. Linux would grant the bytes, and later kill the process without a word."""
    import psutil

    limits = [psutil.virtual_memory().total + psutil.swap_memory().total]
    with suppress(ValueError, OSError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_bytes()))
    if needed > min(limits):
        raise InputError(f"{what} need about {needed / 1e9:,.1f} GB of memory, of the {min(limits) / 1e9:.1f} here")
