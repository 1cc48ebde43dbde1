import json

import pytest
import safetensors.torch
import torch

from v2xgym import Error, InputError
from v2xgym.agents.qlearning.config import preset
from v2xgym.studies import training
from v2xgym.studies.rollout import evaluate
from v2xgym.studies.run_folder import RunFolder
from v2xgym.studies.setup import Setup

SMALL = {"width": 16, "worlds": 8, "steps": 60, "random_steps": 5, "replay_size": 300}
SMALL |= {"batch_size": 64, "learning_rate": 0.01, "target_period": 10}


def new_run(path, agent="dqn", seed=0, settings=None, **changes):
    path.mkdir(exist_ok=True)
    setup = Setup("echo", {"episode_steps": 25, "observation_size": 2} | (settings or {}))
    config = preset(agent).changed(SMALL | changes)
    return RunFolder.create(path, training.plan_run(setup, agent, config, seed))


def contents(run):
    return {path.name: path.read_bytes() for path in run.path.iterdir()}


@pytest.fixture
def trained(tmp_path):
    run = new_run(tmp_path / "run")
    training.train(run)
    return run


@pytest.mark.parametrize("agent", ["dqn", "diral", "lstm-d3qn"])
def test_each_preset_reaches_the_optimum_but_for_its_exploration(tmp_path, agent):
    settings = {"agents": 2, "actions": 3, "observation_size": 2}
    run = new_run(tmp_path, agent, settings=settings, steps=400, replay_size=5000)
    training.train(run)
    setup = Setup("echo", settings | {"episode_steps": 600})
    metrics = evaluate(setup, RunFolder(tmp_path).policy(), range(40)).metrics
    assert metrics["reward_per_step"] == pytest.approx(2 * (1 - 0.01 * 2 / 3), abs=0.004)


def test_values_bootstrap_through_truncation(tmp_path):
    settings = {"episode_steps": 2, "observation_size": 1}
    run = new_run(tmp_path, settings=settings, steps=300, round_steps=7, discount=0.5)
    training.train(run)
    learner = training.new_learner(run.manifest)
    run.restore(learner)
    values = learner.online(torch.tensor([[[0.0]], [[1.0]]])).flatten().tolist()
    assert values == pytest.approx([2, 1, 1, 2], abs=0.05)  # for ever: 1 / (1 - 0.5)


def test_an_interrupted_run_resumes_to_the_same_files(tmp_path, trained, monkeypatch):
    def interrupt(task, done, total):
        if done == 33:
            raise KeyboardInterrupt

    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    run = new_run(tmp_path / "broken")
    with pytest.raises(KeyboardInterrupt):
        training.train(run, interrupt)
    assert run.curve()[-1]["step"] == 25
    training.train(RunFolder(run.path))
    assert contents(run) == contents(trained)


def test_a_finished_run_is_left_as_it_is_and_another_seed_differs(tmp_path, trained):
    before = contents(trained)
    assert training.train(trained)[-1]["step"] == 60
    assert contents(trained) == before
    assert training.train(new_run(tmp_path / "other", seed=1)) != trained.curve()


def test_only_one_process_trains_a_run(trained):
    with trained.locked(), pytest.raises(InputError, match="another process"):
        training.train(RunFolder(trained.path))


def test_divergence_stops_training_before_anything_is_saved(tmp_path, monkeypatch):
    run = new_run(tmp_path)
    loss = training.Learner.loss
    monkeypatch.setattr(training.Learner, "loss", lambda *given: loss(*given) * torch.inf)
    with pytest.raises(Error, match="lower learning_rate"):
        training.train(run)
    assert list(contents(run)) == ["run.json"]


@pytest.mark.parametrize("name", ["run.json", "policy.safetensors", "checkpoint.safetensors"])
def test_a_damaged_file_is_named(trained, name):
    def use():
        RunFolder(trained.path).policy()
        training.train(trained)

    (trained.path / name).write_bytes(contents(trained)[name][:200])
    with pytest.raises(InputError, match=f"Cannot read .*{name}"):
        use()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"format": 2}, "format is 2, and this v2xgym reads 1"),
        ({"actions": 7}, "tensors are not those"),
        ({"learner": {"width": 0}}, "learner width"),
    ],
)
def test_an_edited_manifest_is_refused(trained, edit, message):
    path = trained.path / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | edit))
    with pytest.raises(InputError, match=message):
        RunFolder(trained.path).policy()


def test_weights_that_are_not_finite_are_refused(trained):
    path = trained.path / "policy.safetensors"
    tensors = safetensors.torch.load(path.read_bytes())
    safetensors.torch.save_file({name: t * torch.nan for name, t in tensors.items()}, path)
    with pytest.raises(InputError, match="not finite"):
        trained.policy()


def test_a_saved_policy_names_both_shapes_when_they_differ(trained):
    with pytest.raises(InputError, match=r"reads 2 values.*among 2.*gives 5 values.*has 4 actions"):
        evaluate(Setup("echo", {"actions": 4}), trained.policy(), [0])
