"""The ranking learner's presets: by name, a description and the settings."""

from v2xgym.agents.ranking.config import ON_POLICY, RankingConfig

_HINDSIGHT = ON_POLICY.changed({"teacher": "hindsight", "ppo_weight": 0, "sampled": True})

PRESETS: dict[str, tuple[str, RankingConfig]] = {
    "resource-ranker": (
        "Scores each sidelink resource, for any number of vehicles and any pool",
        _HINDSIGHT.changed(
            {"features": 9, "width": 16, "worlds": 1, "steps": 2000, "round_steps": 100}
            | {"horizon": 2, "updates": 2, "batch_size": 144, "learning_rate": 0.01}
            | {"temperature": 0.005, "first_temperature": 0.1}
        ),
    ),
}
