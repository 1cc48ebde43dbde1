"""Trains the Q-learner into a run folder.

Training goes in rounds. Each starts all worlds afresh, with seeds and exploration that follow from
the run's seed and the step alone, so a run resumed between two rounds equals an unbroken one.
"""

import contextlib
import itertools
import math
import statistics
import time
from collections.abc import Iterator

import numpy as np
from gymnasium.vector import AutoresetMode

from v2xgym.agents.qlearning.config import Config
from v2xgym.agents.qlearning.learner import Learner, Outcome
from v2xgym.agents.qlearning.network import torch_threads
from v2xgym.bridge.simulation import PRESENT
from v2xgym.envs.seeds import check_seed
from v2xgym.envs.vector import ScenarioVectorEnv
from v2xgym.errors import Error, InputError, SettingError
from v2xgym.studies.progress import Progress, silent
from v2xgym.studies.run_folder import Curve, Manifest, RunFolder
from v2xgym.studies.setup import Setup

CHECKPOINT_SECONDS = 20
MAX_FULL_WORLDS = 64
_CURVE_POINTS = 25  # at least; a round has one or more
_TRAINING_SEEDS = (1 << 62, 1 << 63)  # far from those that anyone evaluates on


def plan_run(setup: Setup, agent: str, config: Config, seed: int) -> Manifest:
    """Checks all that can be checked before a folder is made."""
    if setup.phy == "full" and config.worlds > MAX_FULL_WORLDS:
        raise SettingError(
            f"At phy=full each world is a process, so worlds may be at most {MAX_FULL_WORLDS}."
        )
    manifest = Manifest(
        scenario=setup.scenario,
        given_settings=setup.given,
        settings=setup.settings,
        observation_size=setup.interface.observation_size,
        actions=setup.interface.actions,
        agent=agent,
        learner=config,
        seed=check_seed(seed),
    )
    new_learner(manifest)
    return manifest


def train(run: RunFolder, progress: Progress = silent) -> Curve:
    """Trains a new run, or an interrupted one from its checkpoint. A finished one is left as is."""
    manifest, config = run.manifest, run.manifest.learner
    setup = Setup(manifest.scenario, manifest.given_settings)
    if changed := [k for k, v in manifest.settings.items() if setup.settings.get(k) != v]:
        raise InputError(
            f"{run.path} was begun with other values of {', '.join(changed)} than this v2xgym "
            "gives. Start a new run."
        )
    learner = new_learner(manifest)
    options = {"measurements": ["reward", "presence"], "autoreset_mode": AutoresetMode.SAME_STEP}
    with (
        run.locked(),
        torch_threads(config.threads),
        contextlib.closing(setup.open(config.worlds, **options)) as env,
    ):
        curve = run.restore(learner)
        saved_at = time.monotonic()
        round_steps = config.round_steps or setup.episode_steps
        for first in range(int(learner.steps), config.steps, round_steps):
            steps = range(first, min(first + round_steps, config.steps))
            generator = np.random.default_rng([manifest.seed, first])
            curve += _log(config, steps, _play_round(env, learner, generator), progress)
            if steps.stop == config.steps or time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                run.save(learner, curve)
                saved_at = time.monotonic()
    return curve


def new_learner(manifest: Manifest) -> Learner:
    return Learner(manifest.learner, manifest.observation_size, manifest.actions, manifest.seed)


def _play_round(
    env: ScenarioVectorEnv, learner: Learner, generator: np.random.Generator
) -> Iterator[tuple[float, list[float]]]:
    """For each step, without end: the worlds' mean reward, and the losses of its updates."""
    seeds = generator.integers(*_TRAINING_SEEDS, size=env.num_envs).tolist()
    observations, info = env.reset(seed=seeds)
    learner.begin(observations, generator)
    while True:
        acted = info["presence"] == PRESENT
        actions = learner.act()
        observations, rewards, terminated, truncated, info = env.step(actions)
        ended = terminated | truncated
        last_observations, last_info = observations.copy(), info.get("final_info", info)
        for world in np.flatnonzero(ended):
            last_observations[world] = info["final_obs"][world]
        continues = (last_info["presence"] == PRESENT) & ~terminated[:, None]
        outcome = Outcome(last_observations, last_info["reward"], acted, continues)
        losses = learner.learn(actions, outcome)
        learner.restart(ended, observations)
        yield float(rewards.mean()), losses


def _log(
    config: Config, steps: range, results: Iterator[tuple[float, list[float]]], progress: Progress
) -> Curve:
    """Takes the steps of a round, and averages them into rows of equal length."""
    rows: Curve = []
    count = math.ceil(len(steps) * min(_CURVE_POINTS, config.steps) / config.steps)
    edges = [steps.start + len(steps) * row // count for row in range(count + 1)]
    for start, stop in itertools.pairwise(edges):
        rewards, losses = [], []
        for step, (reward, new_losses) in zip(range(start, stop), results, strict=False):
            if not all(map(math.isfinite, new_losses)):
                raise Error(f"Training diverged at step {step}. Try a lower learning_rate.")
            rewards.append(reward)
            losses += new_losses
            progress("Training", step + 1, config.steps)
        rows.append(
            {
                "step": stop,
                "environment_steps": stop * config.worlds,
                "updates": config.updates_due(stop),
                "epsilon": config.epsilon_at(stop - 1),
                "reward_per_step": statistics.fmean(rewards),
                "loss": statistics.fmean(losses) if losses else None,
            }
        )
    return rows
