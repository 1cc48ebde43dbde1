"""All that a validation found under one set of settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from v2xgym.report.tables import format_estimate
from v2xgym.studies.evaluation import Evaluation, Scalar, standing
from v2xgym.studies.validation.fidelity import Gap
from v2xgym.studies.validation.latency import Latency

CANDIDATE = "candidate"
_VERDICTS = {
    "better": "beats",
    "worse": "loses to",
    "level": "does not clearly differ from",
    "unknown": "needs more episodes to be judged against",
}


def case_name(phy: str, condition: str) -> str:
    return f"phy={phy}, {condition}" if condition else f"phy={phy}"


@dataclass(frozen=True)
class Condition:
    name: str
    """Such as "density_per_km=60"; empty if nothing was varied."""
    evaluations: Mapping[str, Mapping[str, Evaluation]]
    """By fidelity, from the lowest, then by policy."""
    gaps: Sequence[Gap]
    latency: Latency

    @property
    def phy(self) -> str:
        """The highest fidelity, at which the candidate is judged."""
        return list(self.evaluations)[-1]

    @property
    def final(self) -> Evaluation:
        return self.evaluations[self.phy][CANDIDATE]

    @property
    def notes(self) -> list[str]:
        """Which part of a trace was simulated, and what was assumed."""
        return [*filter(None, [self.final.describe_windows()]), *self.final.setup.interface.notes]

    @cached_property
    def differences(self) -> dict[str, dict[str, dict[str, Scalar]]]:
        """The candidate minus each baseline: by fidelity, by baseline, then by metric."""
        return {
            phy: {
                name: each[CANDIDATE].minus(other)
                for name, other in each.items()
                if name != CANDIDATE
            }
            for phy, each in self.evaluations.items()
        }

    def summary(self) -> str:
        """How the candidate stands in the scenario's main metric, in words."""
        metric = self.final.headline
        value = format_estimate(*self.final.scalar(metric.name))
        case = case_name(self.phy, self.name)
        sentences = [f"At {case}, the candidate's {metric.name} is {value}."]
        for name, differences in self.differences[self.phy].items():
            gap = differences[metric.name]
            verdict = _VERDICTS[standing(metric, gap)]
            sentences.append(f"It {verdict} {name}: {format_estimate(*gap, sign='+')}.")
        return " ".join([*sentences, *self.notes])
