"""The command line: parsing and printing only. Commands import what they need when they run."""

import gc
import io
import sys

import typer

from efbench.cli import analysis, fit, planning, screen, studies
from efbench.errors import InputError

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
        app()
    except (InputError, OSError) as error:
        print(f"efbench: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()
