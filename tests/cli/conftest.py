import sys

import pytest

from efbench.cli import main
from tests.study.studies import SHIFT, write


@pytest.fixture
def efbench(tmp_path, monkeypatch, capsys):
    """Run a command in a folder that holds study.yaml. Gives its stdout, or its stderr if it is to fail."""
    monkeypatch.chdir(tmp_path)
    write(tmp_path, SHIFT)

    def command(line, status=0):
        monkeypatch.setattr(sys, "argv", ["efbench", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        command.stderr = printed.err
        return printed.err if status else printed.out

    return command
