"""The commands that analyse a data file."""

import typer

commands = typer.Typer()
