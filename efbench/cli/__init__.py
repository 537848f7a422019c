"""The command line: parsing and printing only. Commands import what they need when they run."""

import gc
import io
import os
import sys

import typer

from efbench.cli import analysis, fit, planning, screen, studies
from efbench.errors import InputError
from efbench.spelling import called_from
from efbench.words import notify

app = typer.Typer(
    help="Simulation studies and data analysis with two-sample tests.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(studies.commands)
app.add_typer(planning.commands)
app.add_typer(analysis.commands)
app.add_typer(fit.commands)
app.add_typer(screen.commands)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label that the terminal cannot encode is no error
    # Most objects are the libraries' own and never die, so collecting among them only slows a short command.
    gc.set_threshold(100_000)
    try:
        try:
            with called_from("command"):
                app()
        finally:
            _flush_stdout()
    except Exception as error:
        if (message := _explanation(error)) is None:
            raise
        notify(message)
        sys.exit(2)
    finally:
        gc.freeze()


def _flush_stdout() -> None:
    """A full disk or a closed pipe may show only now, and Python would try again as it exits."""
    try:
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise OSError(f"cannot write the output: {error.strerror}") from None


def _explanation(error: Exception) -> str | None:
    """None for a fault of efbench's own, whose traceback is worth having."""
    from efbench.faults import MachineError, cause, is_machine_fault
    from efbench.plugins import fault_in_plugin

    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MachineError):
        return f"{error}. Nothing is stored as a failure; once that is mended, the same command goes on."
    if isinstance(error, UnicodeEncodeError):
        return f"{ascii(error.object)[:80]} cannot be written in this locale's {error.encoding}; set PYTHONUTF8=1"
    if in_plugin := fault_in_plugin(error):
        return in_plugin
    if isinstance(error, OSError):
        return str(error)
    return cause(error) if is_machine_fault(error) else None
