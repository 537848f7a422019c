"""How a run scales with workers, replicates and cells. Each figure is a whole `efbench` command's."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MCMC = "reps: 1000\nscenarios: [normal-shift]\nmethods: [ef-dpm]"
RANKS = "scenarios: [{n: 25, x: {family: normal}, y: {shift: 0.5}}]\nmethods: [wilcoxon]"
WIDE = f"""
reps: 100
scenarios: [{{n: {list(range(10, 60))}, x: {{family: normal}}, y: {{shift: {[step / 100 for step in range(100)]}}}}}]
methods: [wilcoxon, logrank]
"""


def measure(*arguments):
    """Wall seconds, and the peak memory in MB of the largest process."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"{arguments} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def efbench(*arguments):
    return measure("-c", "from efbench.cli import main; main()", *map(str, arguments))


def run(folder, text, out, *arguments):
    (folder / "study.yaml").write_text(text)
    return efbench("run", folder / "study.yaml", "--out", folder / out, *arguments)


def workers(folder):
    run(folder, MCMC, "compile", "--no-report", "--reps", 1)
    one, two = (run(folder, MCMC, f"jobs{jobs}", "--no-report", "--jobs", jobs)[0] for jobs in (1, 2))
    print(f"ef-dpm study: {one:.1f} s on one worker, {two:.1f} s on two: {one / two:.2f} x (target 1.8 x)")


def replicates(folder):
    for total in (10**5, 10**6, 10**7):
        seconds, memory = run(folder, RANKS, str(total), "--no-report", "--jobs", 1, "--reps", total // 2)
        print(f"{total:>10,} replicates: {seconds:.1f} s, {memory:.0f} MB")
    seconds, memory = efbench("report", folder / str(total))
    print(f"summary and report of {total:,} stored replicates: {seconds:.1f} s, {memory:.0f} MB")


def cells(folder):
    for what, arguments in (("first run", ["--no-report"]), ("again", ["--no-report"]), ("again with its report", [])):
        print(f"5,000 cells, {what}: {run(folder, WIDE, 'wide', *arguments)[0]:.1f} s")


def main():
    for part in (workers, replicates, cells):
        with tempfile.TemporaryDirectory() as folder:
            part(Path(folder))


if __name__ == "__main__":
    main()
