"""Small studies and plug-ins for the tests."""

import os
import subprocess
import sys
import textwrap

import efbench
from efbench.study.execution.replay import Replay

SHIFT = """
seed: 1
reps: 300
scenarios:
  - name: shift
    n: [10, 20]
    x: {family: normal}
    y: {shift: [0, 0.8]}
methods: [wilcoxon, logrank]
"""
MAIN = "from efbench.cli import main; main()"


def write(folder, text, name="study.yaml"):
    path = folder / name
    path.write_text(textwrap.dedent(text), encoding="utf-8")
    return path


def run(folder, text=SHIFT, out="out", **settings):
    settings = {"jobs": 1, "report": False, "progress": False} | settings
    return efbench.run_study(write(folder, text), folder / out, **settings)


def summary(folder, out="out"):
    return (folder / out / "summary.csv").read_bytes()


def stored_tests(results):
    """Every stored row counts, so one that was computed twice shows."""
    import pyarrow.dataset

    return pyarrow.dataset.dataset(results.store.folders[0] / "replicates").count_rows()


def start(folder, *arguments, impatient=False, before=""):
    """`efbench run` in a process group of its own, as a shell would start it."""
    before += "\nimport efbench.waiting; efbench.waiting.PATIENCE = 0.5" if impatient else ""
    command = [sys.executable, "-c", f"{before}\n{MAIN}", "run", "study.yaml", "--no-report", *arguments]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=folder, start_new_session=True, **pipes)


def command(folder, line, before="", **environment):
    """A command in a process of its own, after the code `before`."""
    arguments = [sys.executable, "-c", f"{before}\n{MAIN}", *line.split()]
    return subprocess.run(arguments, cwd=folder, env=os.environ | environment, capture_output=True, encoding="utf-8")


def one_rare_replicate(folder, methods):
    """A study of 12 replicates, and the only one of them whose first value is above the ABOVE in `methods`."""
    study = "reps: 12\nscenarios: [{n: 5, x: {family: normal}}]\nmethods: [METHODS]"
    run(folder, study.replace("METHODS", "welch"), "rare")
    replay = Replay(folder / "rare", [])
    firsts = [replay.draw(replay.cell("1"), replicate)[0][0].arms.x.lower[0, 0] for replicate in range(12)]
    return study.replace("METHODS", methods.replace("ABOVE", str(sorted(firsts)[-2]))), firsts.index(max(firsts))


def contents(folder):
    """Of every file that is not hidden, by its path."""
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if "/." not in f"/{name}"}


def put(folder, *names):
    """Files of the user's own."""
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"mine")
    return dict.fromkeys(names, b"mine")
