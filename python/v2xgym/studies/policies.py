"""From a name on a command line to a policy, and the setup in which it is to run."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from v2xgym.agents.imported import import_policy
from v2xgym.agents.policy import Policy
from v2xgym.agents.pretrained import pretrained_for
from v2xgym.agents.rules import rules_for
from v2xgym.bridge.interface import Value
from v2xgym.bridge.settings import require_known
from v2xgym.envs import describe, scenarios
from v2xgym.errors import SettingError
from v2xgym.paths import user_path
from v2xgym.studies.physics import migrated_settings, with_first_preset
from v2xgym.studies.setup import Setup

if TYPE_CHECKING:
    from v2xgym.studies.run_folder import RunFolder

_ROAD_SIZE = ("density_per_km", "vehicles", "road_length_m")


@dataclass(frozen=True)
class Candidate:
    policy: Policy
    setup: Setup
    run: "RunFolder | None" = None


@dataclass(frozen=True)
class Source:
    """A policy, and what a saved one knows of its training."""

    kind: Literal["rule", "pretrained", "run", "onnx", "callable"]
    policy: Policy
    scenario: str
    trained_with: Mapping[str, Value] | None = None
    """The settings that were given then; None for a policy that does not say."""
    run: "RunFolder | None" = None

    def __post_init__(self) -> None:
        # A trace would otherwise choose another preset, with other spaces.
        if self.trained_with is not None and "trace" not in self.trained_with:
            named = with_first_preset(self.scenario, self.trained_with)
            object.__setattr__(self, "trained_with", named)


def find_candidate(name: str, scenario: str | None, settings: Mapping[str, str]) -> Candidate:
    """A saved policy brings its scenario and settings, which `settings` override."""
    source = find_source(name, scenario)
    setup = Setup(source.scenario, overridden(source.trained_with or {}, settings))
    return Candidate(source.policy, setup, source.run)


def find_source(name: str, scenario: str | None) -> Source:
    """`name` is a rule or a shipped policy, else an ONNX file, a run folder or a callable."""
    if scenario is not None:
        describe(scenario)  # a misspelt scenario would pass for a misspelt rule
        if name in rules_for(scenario):
            return Source("rule", rules_for(scenario)[name], scenario)
        if folder := pretrained_for(scenario).get(name):
            return _from_folder("pretrained", folder)
    if name.lower().endswith(".onnx"):
        return _checked(name, _from_onnx(name, scenario), scenario)
    if os.path.isfile(path := user_path(name)):  # noqa: PTH113 (Path's raises on a long name)
        raise SettingError(_advice_on_file(path))
    if os.path.lexists(name) or ("/" in name and ".py:" not in name):
        return _checked(name, _from_folder("run", path), scenario)
    if scenario is None:
        raise SettingError(
            f"{name} is a scenario. Name a policy first: v2xgym validate POLICY --scenario {name}"
            if name in scenarios()
            else f"There is no run folder {name!r}. If it is a rule, a shipped policy or "
            "module:callable, name its scenario with --scenario."
        )
    if ":" not in name:
        try:
            require_known("policy", name, [*rules_for(scenario), *pretrained_for(scenario)])
        except SettingError as error:
            others = "A run folder, an .onnx file or module:callable also works."
            raise SettingError(f"{error} {others}") from error
    return Source("callable", import_policy(name), scenario)


def overridden(settings: Mapping[str, Value], changes: Mapping[str, Value]) -> dict[str, Value]:
    """`changes` over `settings`, less those of `settings` that describe another road."""
    dropped: tuple[str, ...] = ()
    if "trace" in changes:
        dropped = _ROAD_SIZE + (_of_a_trace(settings) if "trace" in settings else ())
    elif "density_per_km" in changes or "road_length_m" in changes:
        dropped = _of_a_trace(settings)
    kept = {name: value for name, value in settings.items() if name not in dropped}
    if all(name in kept or name in changes for name in _ROAD_SIZE):  # two fix the third
        spare = [name for name in _ROAD_SIZE if name not in changes]
        if 0 < len(spare) < len(_ROAD_SIZE):
            del kept[spare[0]]
    return kept | dict(changes)


def _of_a_trace(settings: Mapping[str, Value]) -> tuple[str, ...]:
    """The settings that mean something only on the trace for which they were given."""
    maps = ("buildings", "blocks", "sites") if "trace" in settings else ()
    return tuple(name for name in settings if name.startswith(("trace", "crop_")) or name in maps)


def _advice_on_file(path: Path) -> str:
    if path.suffix == ".py":
        return f"Name a function in {path}, as {path.stem}:FUNCTION, and run from its folder."
    if path.with_name("run.json").exists():
        return f"Give the run folder, {path.parent}, not a file in it."
    return (
        f"{path} is not a run folder or an .onnx file. Export the model as ONNX, or load it in a "
        "module and give module:callable."
    )


def _from_folder(kind: Literal["pretrained", "run"], folder: Path) -> Source:
    from v2xgym.studies.run_folder import RunFolder  # imports torch

    run = RunFolder(folder)
    given = run.manifest.deployed_settings
    if kind == "pretrained":  # it may have been trained at a quicker fidelity than the default
        given.pop("phy", None)
    return Source(kind, run.policy(), run.manifest.scenario, given, run)


def _from_onnx(name: str, scenario: str | None) -> Source:
    from v2xgym.agents.onnx.model import OnnxModel
    from v2xgym.agents.onnx.policy import onnx_policy, read_origin

    model = OnnxModel(user_path(name))
    if origin := read_origin(model):
        window = [length or 1 for length in model.shape]
        actions = model(np.zeros(window, np.float32)).shape[-1]
        given = migrated_settings(
            origin.scenario, origin.given_settings, origin.physics, window[-1], actions
        )
        return Source("onnx", onnx_policy(model), origin.scenario, given)
    if scenario is None:
        raise SettingError(f"{name} does not say what it is for. Name that with --scenario.")
    return Source("onnx", onnx_policy(model), scenario)


def _checked(name: str, source: Source, scenario: str | None) -> Source:
    if scenario not in (None, source.scenario):
        raise SettingError(f"{name} was trained on {source.scenario}, not on {scenario}.")
    return source
