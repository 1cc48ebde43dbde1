"""The list of commands, and what becomes of their errors.

Each command imports its heavy libraries when it runs, so that `--help` answers at once.
"""

import logging
import sys
from collections.abc import Sequence

import typer

from v2xgym.cli.bench import bench
from v2xgym.cli.describe import describe, list_
from v2xgym.cli.export import export
from v2xgym.cli.new_scenario import new_scenario
from v2xgym.cli.output import note
from v2xgym.cli.reproduce import reproduce
from v2xgym.cli.run import run
from v2xgym.cli.serve import serve
from v2xgym.cli.sweep import sweep
from v2xgym.cli.train import train
from v2xgym.cli.validate import demo, validate
from v2xgym.errors import Error, InputError

app = typer.Typer(
    help="Train radio-resource policies for vehicles, and check them on packet-level ns-3.",
    epilog="New here? Start with: v2xgym demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(demo)
app.command("list")(list_)
app.command()(describe)
app.command()(run)
app.command()(train)
app.command()(validate)
app.command()(export)
app.command()(reproduce)
app.command()(sweep)
app.command()(serve)
app.command()(new_scenario)
app.command()(bench)


class _Notes(logging.Handler):
    """Shows what the library logs, such as the loss of a simulator."""

    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


_NOTES = _Notes()


def main(arguments: Sequence[str] | None = None) -> None:
    """Exits with 0, with 2 after bad input, with 1 after a failure, or with 130 after Ctrl-C."""
    logger = logging.getLogger("v2xgym")
    logger.addHandler(_NOTES)
    logger.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="v2xgym")
    except (Error, OSError) as error:
        note(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
