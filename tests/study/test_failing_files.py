"""A failure at each file operation in turn costs nothing but a rerun."""

import errno
import os
import random
import shutil
import sys
from contextlib import suppress

import pytest

from efbench.api import report_results
from efbench.report.study import page
from tests.study.studies import SHIFT, contents, put, run, summary

OPERATIONS = {"open", "os.rename", "os.remove", "os.mkdir", "os.listdir", "os.scandir", "shutil.copyfile"}
USERS = ("notes.txt", "tables/power.tex", "tables/power-2.tex", "figures/power-2.pdf")
STUDY = SHIFT.replace("reps: 300", "reps: 20").replace("[10, 20]", "10")


class Killed(BaseException):
    """After it no file operation succeeds, so nothing is tidied up, as after `kill -9`."""


class Saboteur:
    """Python's audit events show every operation, whichever function makes it. They cannot be unhooked."""

    def __init__(self):
        self.folder = None
        sys.addaudithook(self.hear)

    def hear(self, event, arguments):
        if self.folder and event in OPERATIONS and str(arguments[0]).startswith(self.folder):
            self.operate()

    def operate(self):
        self.count += 1
        if self.count == self.at or (self.count > self.at and self.lasting):
            raise self.error

    def attempt(self, command, folder, at, rng):
        """Whether the command got as far as operation number `at`."""
        code = rng.choice([errno.ENOSPC, errno.EIO, errno.EDQUOT, None])
        self.error = OSError(code, os.strerror(code)) if code else Killed()
        self.count, self.at, self.lasting = 0, at, code is None or rng.random() < 0.5
        self.folder = str(folder)
        try:
            with suppress(OSError, Killed):
                command()
        finally:
            self.folder = None
        return self.count >= at


@pytest.fixture(scope="module")
def saboteur():
    return Saboteur()


@pytest.fixture
def sabotage(saboteur, tmp_path, monkeypatch):
    """Run `command` on a copy of the folder `before` with each operation failing, and then again undisturbed."""

    def cut_short(path, content):
        with path.open("wb") as file:
            file.write(memoryview(content)[: len(content) // 2])
            saboteur.hear("open", [path])
            file.write(memoryview(content)[len(content) // 2 :])

    monkeypatch.setattr(type(tmp_path), "write_bytes", cut_short)
    monkeypatch.setattr(os, "fsync", lambda _: saboteur.folder and saboteur.operate())

    def shown():
        """Less the files that hold times."""
        files = contents(tmp_path / "out").items()
        return {name: content for name, content in files if not name.startswith(("replicates/", "timings.csv"))}

    def restore():
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        if (tmp_path / "before").exists():
            shutil.copytree(tmp_path / "before", tmp_path / "out")
        return shown()

    def sabotage(command, seed):
        old = restore()
        command()
        new, rng, at = shown(), random.Random(seed), 1
        assert new["summary.csv"] != old.get("summary.csv")
        mine = {name: content for name, content in old.items() if content == b"mine"}
        while restore() == old and saboteur.attempt(command, tmp_path / "out", at, rng):
            left = shown().items()
            assert mine.items() <= left, at
            assert left <= old.items() or left <= new.items(), f"operation {at} left two studies"
            command()
            assert shown() == new, at
            at += 1
        return at

    return sabotage


@pytest.fixture
def _few_files(monkeypatch):
    def report_files(results):
        shows = repr((results.alpha, results.plan.reps))
        return dict.fromkeys(("report.html", "tables/power.tex", f"figures/at-{results.alpha}.pdf"), shows)

    monkeypatch.setattr(page, "report_files", report_files)


SEEDS = [1, *(pytest.param(seed, marks=pytest.mark.validation) for seed in (2, 3, 4))]


@pytest.mark.usefixtures("_few_files")
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("earlier", [None, STUDY.replace("seed: 1", "seed: 2")], ids=["new", "changed"])
def test_a_run(tmp_path, sabotage, earlier, seed):
    if earlier:
        run(tmp_path, earlier, "before", report=True)
        put(tmp_path / "before", *USERS)
    assert sabotage(lambda: run(tmp_path, STUDY, report=True), seed) > 50


def sabotage_a_report(tmp_path, sabotage, seed):
    run(tmp_path, STUDY, "before", report=True)
    put(tmp_path / "before", *USERS)
    return sabotage(lambda: report_results([tmp_path / "out"], 0.1, None), seed)


@pytest.mark.usefixtures("_few_files")
@pytest.mark.parametrize("seed", SEEDS)
def test_a_report(tmp_path, sabotage, seed):
    assert sabotage_a_report(tmp_path, sabotage, seed) > 50


@pytest.mark.validation
def test_a_report_with_all_its_files(tmp_path, sabotage, monkeypatch):
    drawn, draw = {}, page.report_files

    def drawn_once(results):
        return drawn.get(results.alpha) or drawn.setdefault(results.alpha, draw(results))

    monkeypatch.setattr(page, "report_files", drawn_once)
    assert sabotage_a_report(tmp_path, sabotage, 1) > 300


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks(tmp_path, monkeypatch, capsys, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    run(tmp_path, STUDY, "whole")
    run(tmp_path, STUDY, reps=5)
    (tmp_path / "out/.1-of-1.lock").write_text("4242\nanother-node\n")  # as a killed run of release 0.1.0 left it
    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    run(tmp_path, STUDY)
    assert capsys.readouterr().err.count("has no locks") == 1
    assert summary(tmp_path) == summary(tmp_path, "whole")
