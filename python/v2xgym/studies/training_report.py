"""The page that `train` leaves in a run folder."""

from pathlib import Path

from v2xgym.report.comparisons import Line, Panel, line_panels
from v2xgym.report.page import Plot, Section, write_report
from v2xgym.report.tables import Table, format_value
from v2xgym.studies.run_folder import RunFolder


def write_training(run: RunFolder) -> Path:
    manifest, rows = run.manifest, run.curve(None)
    curves = [run.curve(replica) for replica in range(manifest.learner.replicas)]
    panels = [
        Panel(
            "",
            "Environment steps, all worlds",
            label,
            [
                Line.of(f"seed {curve[0]['seed']}", curve, "environment_steps", name)
                for curve in curves
            ],
        )
        for name, label in (("reward_per_step", "Reward per step"), ("loss", "Loss"))
    ]
    last = curves[0][-1]
    settings = {
        "Scenario setting": manifest.settings,
        "Learner setting": {"seed": manifest.seed, **manifest.learner.model_dump()},
        "Trained with": manifest.versions,
    }
    sections = [
        Section(
            "Learning curve",
            "The reward includes exploration and each episode's cold start. To measure the saved "
            "policy on held-out episodes, run v2xgym validate on this folder.",
            plot=Plot("learning-curve", line_panels(panels), rows),
        ),
        Section(
            "Settings",
            "Everything needed to repeat the run.",
            [
                Table([title, "Value"], [[name, format_value(v)] for name, v in values.items()])
                for title, values in settings.items()
            ],
            folded=True,
        ),
    ]
    summary = (
        f"After {last['environment_steps']:,} steps and {last['updates']:,} updates at "
        f"phy={manifest.settings['phy']}, the reward per step was {last['reward_per_step']:.3g}."
    )
    return write_report(run.path, f"{manifest.agent} on {manifest.scenario}", summary, sections)
