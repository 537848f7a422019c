"""The commands that run and report studies."""

import typer

commands = typer.Typer()
