"""The shipped policies of the radio scenarios, and the commands that train them."""

import pytest

import v2xgym
from v2xgym import InputError, SettingError
from v2xgym.agents.kinds import preset
from v2xgym.agents.pretrained import pretrained_for
from v2xgym.studies.export import export
from v2xgym.studies.policies import find_candidate, find_source
from v2xgym.studies.rollout import evaluate, prepare
from v2xgym.studies.run_folder import RunFolder
from v2xgym.studies.setup import Setup
from v2xgym.studies.training import plan_run, train

SHIPPED = [(s, name) for s in v2xgym.scenarios() for name in pretrained_for(s)]


def measure(name, scenario, episodes=1, **settings):
    candidate = find_candidate(name, scenario, settings)
    return evaluate(candidate.setup, candidate.policy, range(episodes), transport="local").metrics


@pytest.mark.parametrize(("scenario", "name"), SHIPPED)
def test_each_is_small_fits_its_settings_and_came_from_todays_preset(scenario, name):
    candidate = find_candidate(name, scenario, {})
    prepare(candidate.setup, candidate.policy)
    manifest = candidate.run.manifest
    assert manifest.learner == preset(manifest.agent)
    assert sum(file.stat().st_size for file in candidate.run.path.iterdir()) < 100_000
    assert "ideal_share" not in candidate.setup.given
    assert candidate.setup.phy == "fast"


def test_a_misspelt_name_is_corrected():
    with pytest.raises(SettingError, match="Did you mean 'pretrained'"):
        find_source("pretraind", "sidelink")


def test_the_sidelink_policy_halves_the_loss_of_sps_at_another_size():
    road = {"preset": "highway", "range_m": 150, "vehicles": 100, "subchannels": 2}
    road |= {"episode_steps": 100, "warmup_steps": 50}
    ours, theirs = (measure(name, "sidelink", **road) for name in ("pretrained", "sps"))
    assert 1 - ours["prr"] < (1 - theirs["prr"]) / 2


@pytest.mark.parametrize("name", ["pretrained", "take-turns"])
@pytest.mark.parametrize(("links", "channels"), [(3, 2), (12, 6), (7, 3)])
def test_links_share_fairly_at_nearly_the_optimum(name, links, channels):
    cell = {"phy": "ideal", "links": links, "channels": channels, "episode_steps": 2200}
    found = measure(name, "channel-allocation", 4, **cell)
    assert found["jain_index"] > 0.99
    assert found["success_rate"] > 0.97


def test_choosing_power_beats_the_rule_at_a_fixed_one():
    cell = {"preset": "power", "episode_steps": 120, "warmup_steps": 60}
    ours = measure("pretrained-power", "channel-allocation", 16, **cell)
    fixed = measure("margin", "channel-allocation", 16, power_levels=1, tx_power_dbm=14, **cell)
    assert ours["success_rate"] > fixed["success_rate"]
    assert ours["v2i_rate_mbps"] > fixed["v2i_rate_mbps"]


@pytest.mark.parametrize("name", ["pretrained", "least-congested"])
def test_choosing_by_airtime_loses_less_with_half_the_handovers_at_another_load(name):
    road = {"preset": "paper", "vehicles": 70, "traffic_scale": 1.6, "duration_s": 10}
    ours, theirs = (measure(n, "network-selection", 2, **road) for n in (name, "steady-greedy"))
    assert ours["handovers"] < theirs["handovers"] / 2
    assert ours["loss_rate"] < theirs["loss_rate"] / 2
    assert ours["delay_ms"] < theirs["delay_ms"]
    assert ours["unserved_share"] < 0.01


def test_a_rule_for_histograms_refuses_options():
    with pytest.raises(InputError, match="reads a histogram"):
        measure("rank", "sidelink", observation="options")


@pytest.mark.parametrize("ppo_weight", [0, 1])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, ppo_weight):
    cell = {"observation": "options", "ideal_share": 0.5, "episode_steps": 7}
    config = preset("fair-ranker").changed(
        {"worlds": 3, "steps": 32, "round_steps": 16, "updates": 1, "ppo_weight": ppo_weight}
    )
    manifest = plan_run(Setup("channel-allocation", cell), "fair-ranker", config, 0)
    weights = []
    for stops in ([None], [22, None]):
        (folder := tmp_path / str(len(stops))).mkdir()
        run = RunFolder.create(folder, manifest)
        for stop in stops:
            train(run, until=stop)
        weights.append((folder / "policy.safetensors").read_bytes())
    assert weights[0] == weights[1]


def test_a_policy_that_draws_its_choices_is_not_exported_as_one_that_does_not(tmp_path):
    with pytest.raises(v2xgym.InputError, match="draws its choices"):
        export(RunFolder(pretrained_for("sidelink")["pretrained"]), tmp_path / "policy.onnx")
