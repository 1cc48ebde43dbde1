"""Trains a learner into a run folder.

Training goes in rounds, each of which starts all worlds afresh on seeds that follow from the run's
seed and the step. Seeds and actions fix an episode, so a checkpoint holds the round's actions in
place of the worlds, and a run resumed at any step equals an unbroken one.
"""

import contextlib
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray
from torch import nn

from v2xgym.agents.kinds import AnyConfig
from v2xgym.agents.learner import Flags, Outcome, find_device, generator_for, torch_threads
from v2xgym.agents.policy import Actions
from v2xgym.agents.schedule import WORLDS
from v2xgym.bridge.simulation import PRESENT
from v2xgym.envs.seeds import check_seed
from v2xgym.envs.vector import ScenarioVectorEnv
from v2xgym.errors import Error, InputError, SettingError
from v2xgym.extras import import_extra
from v2xgym.studies.interrupts import Interrupts
from v2xgym.studies.ledger import Curve, Ledger
from v2xgym.studies.progress import Progress, silent
from v2xgym.studies.run_folder import Manifest, RunFolder
from v2xgym.studies.setup import Setup
from v2xgym.studies.tensorboard import event_log

CHECKPOINT_SECONDS = 20
MAX_FULL_WORLDS = 64
_TRAINING_SEEDS = (1 << 62, 1 << 63)  # far from those that anyone evaluates on
_ROUND = "round_actions"


@dataclass(frozen=True)
class Means:
    """Where a training runs and logs. It is no part of the run, and may change on resuming."""

    device: str = "cpu"
    tensorboard: bool = False
    simulators: Mapping[str, Any] = field(default_factory=dict)
    """Options for `Setup.open`."""

    def __post_init__(self) -> None:
        find_device(self.device)
        if self.tensorboard:
            import_extra("tensorboard", "tensorboard")


def plan_run(setup: Setup, agent: str, config: AnyConfig, seed: int) -> Manifest:
    """Checks all that can be checked before a folder is made."""
    if setup.phy == "full" and config.worlds * config.replicas > MAX_FULL_WORLDS:
        raise SettingError(
            f"At phy=full each world is a process, so worlds times replicas may be at most "
            f"{MAX_FULL_WORLDS}."
        )
    check_seed(check_seed(seed) + config.replicas - 1)
    manifest = Manifest(
        scenario=setup.scenario,
        given_settings=setup.given,
        settings=setup.settings,
        agents=setup.interface.agents,
        observation_size=setup.interface.observation_size,
        actions=setup.interface.actions,
        agent=agent,
        learner=config,
        seed=seed,
    )
    manifest.new_learner()
    return manifest


def train(
    run: RunFolder,
    progress: Progress = silent,
    means: Means | None = None,
    until: int | None = None,
) -> Curve:
    """Trains a new run or goes on from its checkpoint, to the end or `until` a step.

    An interrupt or a failed simulator is raised once a checkpoint has been saved.
    """
    means = means or Means()
    manifest, config = run.manifest, run.manifest.learner
    stop = min(config.steps, until or config.steps)
    with run.locked(), torch_threads(config.threads), contextlib.ExitStack() as stack:
        session = Session(manifest, means.device)
        if (actions := run.restore(session.state, _ROUND)) is not None:
            session.round = list(actions.numpy())
        ledger, log = session.ledger, None
        if means.tensorboard:
            log = stack.enter_context(event_log(run.path / "tensorboard"))
            log(ledger.curve()[: ledger.whole_points * config.replicas])
        saved_at, saved, logged = time.monotonic(), ledger.steps, ledger.whole_points
        interrupts = stack.enter_context(Interrupts())

        def save() -> None:
            nonlocal saved_at, saved
            interrupts.hold()
            if ledger.steps > saved:
                actions = torch.from_numpy(np.array(session.round))
                run.save(session.state.state_dict() | {_ROUND: actions})
                saved = ledger.steps
            if ledger.steps:
                run.publish(session.learner.online, ledger.curve(), ledger.steps == config.steps)
            saved_at = time.monotonic()
            interrupts.release()

        def after_step() -> None:
            nonlocal logged
            progress("Training", ledger.steps, config.steps)
            if log and ledger.whole_points > logged:
                log(ledger.curve(logged))
                logged = ledger.whole_points
            if time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                save()

        try:
            if ledger.steps < stop:
                env = stack.enter_context(session.open(means.simulators))
                session.play(env, stop, interrupts, after_step)
        finally:
            if session.whole:
                save()
        return ledger.curve()


class Session:
    """A learner at play. Its `state` and its `round` make a checkpoint."""

    def __init__(self, manifest: Manifest, device: str = "cpu") -> None:
        self._setup = setup = Setup(manifest.scenario, manifest.given_settings)
        if changed := [k for k, v in manifest.settings.items() if setup.settings.get(k) != v]:
            raise InputError(
                f"This run was begun with other values of {', '.join(changed)} than this v2xgym "
                "gives. Start a new run."
            )
        self._config, self._seed = manifest.learner, manifest.seed
        self.learner = manifest.new_learner(device)
        self.ledger = Ledger(manifest.learner, setup.interface, manifest.seed)
        self.state = nn.ModuleDict({"learner": self.learner, "ledger": self.ledger})
        self.round: list[NDArray[Any]] = []
        """The actions of each step of the round so far."""
        self.whole = True
        """False while a step is only partly learned."""

    def open(self, options: Mapping[str, Any]) -> contextlib.closing[ScenarioVectorEnv]:
        env = self._setup.open(
            self._config.worlds * self._config.replicas,
            measurements=["reward", "presence", *self.learner.measurements],
            autoreset_mode=AutoresetMode.DISABLED,
            **options,
        )
        return contextlib.closing(env)

    def play(
        self,
        env: ScenarioVectorEnv,
        stop: int,
        interrupts: Interrupts,
        after_step: Callable[[], None],
    ) -> None:
        length = self._config.round_steps or self._setup.episode_steps
        compact = np.uint8 if self._setup.interface.actions <= 256 else np.int32
        while self.ledger.steps < stop:
            if len(self.round) == length:
                self.round = []
            first = self.ledger.steps - len(self.round)
            self._begin(env, first)
            for step in range(first, min(first + length, stop)):
                known = step < self.ledger.steps
                if self._ended is not None:
                    self._restart(env, self._ended)
                if known:
                    actions = self.round[step - first].astype(np.int64)
                else:
                    actions, values = self.learner.act(step)
                outcome, rewards, info = self._step(env, actions)
                if "lost" in info and info["lost"].any():
                    self.round = []  # the lost worlds could not be played again
                    break
                lesson = self.learner.follow(step, actions, outcome)
                if known:
                    continue
                interrupts.hold()
                self.whole = False
                losses = self.learner.learn(step, lesson)
                if not all(np.isfinite(loss).all() for loss in losses):
                    raise Error(f"Training diverged at step {step}. Try a lower learning_rate.")
                if self._ended is not None:
                    self.ledger.add_episodes(self._ended, info["tally"])
                self.ledger.add_step(rewards, outcome.acted, values, losses)
                self.round.append(actions.astype(compact))
                self.whole = True
                interrupts.release()
                after_step()

    def _begin(self, env: ScenarioVectorEnv, step: int) -> None:
        config = self._config
        seeds = [
            generator_for(seed, WORLDS, step).integers(*_TRAINING_SEEDS, size=config.worlds)
            for seed in range(self._seed, self._seed + config.replicas)
        ]
        observations, info = env.reset(seed=np.concatenate(seeds).tolist())
        self.learner.begin(observations)
        self._present = info["presence"] == PRESENT
        self._ended: Flags | None = None

    def _restart(self, env: ScenarioVectorEnv, ended: Flags) -> None:
        observations, info = env.reset(options={"reset_mask": ended})
        self.learner.restart(ended, observations)
        self._present = np.where(ended[:, None], info["presence"] == PRESENT, self._present)

    def _step(
        self, env: ScenarioVectorEnv, actions: Actions
    ) -> tuple[Outcome, NDArray[np.float64], dict[str, Any]]:
        observations, rewards, terminated, truncated, info = env.step(actions)
        acted, self._present = self._present, info["presence"] == PRESENT
        ended = terminated | truncated
        self._ended = ended if ended.any() else None
        continues = self._present & ~terminated[:, None]
        outcome = Outcome(observations, info["reward"], acted, continues, info.get("earned"), info)
        return outcome, rewards, info
