"""The `v2xgym` command."""

from v2xgym.cli.app import main

__all__ = ["main"]
