"""From a name on a command line to a policy, and the setup in which it is to run."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from v2xgym.agents.imported import import_policy
from v2xgym.agents.policy import Policy
from v2xgym.agents.rules import rules_for
from v2xgym.bridge.settings import require_known
from v2xgym.errors import SettingError
from v2xgym.studies.setup import Setup

if TYPE_CHECKING:
    from v2xgym.studies.run_folder import RunFolder


@dataclass(frozen=True)
class Candidate:
    policy: Policy
    setup: Setup
    run: "RunFolder | None" = None


def find_candidate(name: str, scenario: str | None, settings: Mapping[str, str]) -> Candidate:
    """`name` is one of the scenario's rules, else a run folder, else `module:callable`.

    A run folder brings its scenario and settings, which `settings` override.
    """
    rules = rules_for(scenario or "")
    if name not in rules and ("/" in name or os.path.lexists(name)):
        from v2xgym.studies.run_folder import RunFolder  # imports torch

        run = RunFolder(Path(name))
        trained_on, given = run.manifest.scenario, run.manifest.given_settings
        if scenario not in (None, trained_on):
            raise SettingError(f"{name} was trained on {trained_on}, not on {scenario}.")
        return Candidate(run.policy(), Setup(trained_on, {**given, **settings}), run)
    if scenario is None:
        raise SettingError(f"{name!r} is not a run folder, so name its scenario with --scenario.")
    setup = Setup(scenario, settings)
    if ":" in name:
        return Candidate(import_policy(name), setup)
    try:
        require_known("policy", name, rules)
    except SettingError as error:
        raise SettingError(f"{error} A run folder or module:callable also works.") from error
    return Candidate(rules[name], setup)
