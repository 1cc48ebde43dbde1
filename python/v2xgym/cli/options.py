"""The options that commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from v2xgym.errors import SettingError

MAX_EPISODES = 100_000

Scenario = Annotated[str, typer.Argument(help="A scenario; see `v2xgym list`.")]
Phy = Annotated[
    str | None, typer.Option("--phy", metavar="PHY", help="Radio fidelity: ideal, fast or full.")
]
Preset = Annotated[
    str | None, typer.Option("--preset", metavar="NAME", help="One of the scenario's presets.")
]
Assignments = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="A scenario setting; see `v2xgym describe`. Repeatable."
    ),
]
LearnerAssignments = Annotated[
    list[str] | None,
    typer.Option(
        "--learner",
        metavar="KEY=VALUE",
        help="A learner setting; see `v2xgym describe lstm-d3qn`. Repeatable.",
    ),
]
Seed = Annotated[
    int, typer.Option("--seed", metavar="N", min=0, help="The same seed gives the same result.")
]
Episodes = Annotated[
    int,
    typer.Option(
        "--episodes",
        metavar="N",
        min=1,
        max=MAX_EPISODES,
        help="How many episodes to measure. Episode i has the seed plus i.",
    ),
]
Out = Annotated[
    Path | None, typer.Option("--out", metavar="DIR", help="A new or empty folder for the results.")
]
Device = Annotated[
    str, typer.Option("--device", metavar="NAME", help="Where networks learn: cpu, cuda, cuda:1.")
]
TensorBoard = Annotated[
    bool, typer.Option("--tensorboard", help="Also log the learning curves for TensorBoard.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of tables.")]


def read_settings(assignments: Iterable[str] | None, **named: str | None) -> dict[str, str]:
    """KEY=VALUE texts, of which the last counts, and those `named` options that were given."""
    settings = {}
    for assignment in assignments or ():
        key, equals, value = assignment.partition("=")
        if not equals:
            raise SettingError(f"Write a setting as KEY=VALUE, not as {assignment!r}.")
        settings[key.strip()] = value
    for key, option in named.items():
        if option is not None and settings.setdefault(key, option) != option:
            raise SettingError(f"--{key} and --set {key}= disagree. Give only one of them.")
    return settings
