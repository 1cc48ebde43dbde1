"""`validate` and `demo`: compare a policy with the baselines, and write a report."""

from pathlib import Path
from typing import Annotated

import typer

from v2xgym.cli import options
from v2xgym.cli.output import print_json, print_table, progress_bars, say
from v2xgym.studies.folders import claim_folder
from v2xgym.studies.policies import find_candidate
from v2xgym.studies.rollout import episode_seeds
from v2xgym.studies.validation import Plan, Validation


def validate(
    policy: Annotated[str, typer.Argument(help="A run folder, module:callable or a rule.")],
    scenario: Annotated[
        str | None, typer.Option(metavar="NAME", help="Needed unless the policy is a run folder.")
    ] = None,
    phys: Annotated[
        list[str] | None,
        typer.Option("--phy", metavar="PHY", help="A fidelity. Repeatable.  [default: fast, full]"),
    ] = None,
    baselines: Annotated[
        list[str] | None,
        typer.Option(
            "--baseline", metavar="RULE", help="A rule to replace the usual baselines. Repeatable."
        ),
    ] = None,
    preset: options.Preset = None,
    assignments: options.Assignments = None,
    seed: options.Seed = 0,
    episodes: options.Episodes = 10,
    out: options.Out = None,
    json: options.Json = False,
) -> None:
    """Compare a policy with the baselines across fidelities."""
    from v2xgym.studies.validation_report import write_validation

    settings = options.read_settings(assignments, preset=preset)
    phys = [*(phys or ()), *([settings["phy"]] if "phy" in settings else ())]
    candidate, seeds = find_candidate(policy, scenario, settings), episode_seeds(seed, episodes)
    plan = Plan(candidate.setup, candidate.policy, phys, baselines or ())
    folder = claim_folder(out, "validation")
    with progress_bars() as progress:
        validation = plan.run(seeds, progress)
        report = write_validation(folder, validation, policy, candidate.run, progress)
    _show(validation, report, json)


def demo(
    learner: options.LearnerAssignments = None,
    assignments: options.Assignments = None,
    seed: options.Seed = 0,
    episodes: options.Episodes = 20,
    out: options.Out = None,
    json: options.Json = False,
) -> None:
    """Train a sidelink policy, validate it and write a report."""
    from v2xgym.studies.demo import run_demo

    settings, changes = options.read_settings(assignments), options.read_settings(learner)
    with progress_bars() as progress:
        validation, report = run_demo(seed, episodes, out, settings, changes, progress)
    _show(validation, report, json)


def _show(validation: Validation, report: Path, json: bool) -> None:
    if json:
        print_json({"report": str(report.absolute()), "results": validation.results()})
        return
    for table in validation.tables():
        print_table(*table)
    say(validation.summary())
    say(f"Report: {report.absolute()}")
