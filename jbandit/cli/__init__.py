"""The command line: parse arguments, call the API, print."""

from jbandit.cli.entry import main

__all__ = ["main"]
