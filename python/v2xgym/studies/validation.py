"""Compares a policy with baselines, on the same seeds, at several fidelities."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from v2xgym.agents.policy import Policy
from v2xgym.agents.rules import rules_for
from v2xgym.bridge.settings import require_known
from v2xgym.report.tables import Table, format_estimate
from v2xgym.studies.evaluation import Evaluation, Scalar, metric_table
from v2xgym.studies.progress import Progress, silent
from v2xgym.studies.rollout import evaluate, prepare
from v2xgym.studies.setup import Setup

CANDIDATE = "candidate"
DEFAULT_PHYS = ("fast", "full")
_HEADLINES = ("prr", "reward_per_step")


@dataclass(frozen=True)
class Validation:
    policies: Mapping[str, Policy]
    """The candidate, then the baselines."""
    evaluations: Mapping[str, Mapping[str, Evaluation]]
    """By fidelity, then by policy."""

    @property
    def final(self) -> Evaluation:
        """The candidate at the last fidelity, which the summary is about."""
        return list(self.evaluations.values())[-1][CANDIDATE]

    def results(self) -> list[dict[str, Any]]:
        return [
            {"policy": name, "phy": phy, "metrics": e.metrics, "intervals": e.intervals}
            for phy, evaluations in self.evaluations.items()
            for name, e in evaluations.items()
        ]

    def tables(self) -> list[Table]:
        return [metric_table(f"phy = {phy}", each) for phy, each in self.evaluations.items()]

    def differences(self) -> list[Table]:
        return [
            metric_table(
                f"phy = {phy}",
                {f"{CANDIDATE} - {name}": e for name, e in each.items() if name != CANDIDATE},
                subtract_from=each[CANDIDATE],
            )
            for phy, each in self.evaluations.items()
            if len(each) > 1
        ]

    def summary(self) -> str:
        """How the candidate stands in the scenario's main metric, in words."""
        final, phy = self.final, self.final.setup.phy
        metric = next(name for name in _HEADLINES if name in final.setup.interface.columns)
        sentences = [
            f"At phy={phy}, the candidate's {metric} is {format_estimate(*final.scalar(metric))}."
        ]
        for name, baseline in self.evaluations[phy].items():
            if name != CANDIDATE:
                gap = final.scalar(metric, minus=baseline)
                sentences.append(f"It {_verdict(gap)} {name}: {format_estimate(*gap, sign='+')}.")
        return " ".join(sentences)


def _verdict(gap: Scalar) -> str:
    if math.isnan(gap.low):
        return "needs more episodes to be judged against"
    if gap.low > 0:
        return "beats"
    return "loses to" if gap.high < 0 else "does not clearly differ from"


class Plan:
    """A validation that has not run yet. Making one checks that every policy suits every setup.

    Without `phys` it uses fast and full, and without `baselines` the scenario's usual ones.
    """

    def __init__(
        self,
        setup: Setup,
        candidate: Policy,
        phys: Sequence[str] = (),
        baselines: Sequence[str] = (),
    ) -> None:
        rules = rules_for(setup.scenario)
        self._policies = {CANDIDATE: candidate}
        usual = [name for name, rule in rules.items() if rule.baseline and rule != candidate]
        for name in baselines or usual:
            require_known("baseline", name, rules)
            self._policies[name] = rules[name]
        setups = [setup.changed({"phy": phy}) for phy in phys or DEFAULT_PHYS]
        self._setups = {
            each.phy: {name: prepare(each, policy) for name, policy in self._policies.items()}
            for each in setups
        }

    def run(self, seeds: Sequence[int], progress: Progress = silent) -> Validation:
        evaluations = {
            phy: {
                name: evaluate(setups[name], policy, seeds, progress, f"Running {name} at {phy}")
                for name, policy in self._policies.items()
            }
            for phy, setups in self._setups.items()
        }
        return Validation(self._policies, evaluations)
