"""A training run on disk: JSON, safetensors and CSV. Nothing in it is ever unpickled."""

import contextlib
import fcntl
import json
import platform
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Self

import safetensors.torch
from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from safetensors import SafetensorError, safe_open
from torch import Size, Tensor, nn

from v2xgym.agents.policy import Policy
from v2xgym.agents.qlearning.config import Config
from v2xgym.agents.qlearning.deployed import deploy
from v2xgym.agents.qlearning.learner import Learner
from v2xgym.agents.qlearning.network import QNetwork
from v2xgym.bridge.interface import Value
from v2xgym.errors import InputError
from v2xgym.report.files import write_bytes, write_csv, write_json

FORMAT = 1
MANIFEST, WEIGHTS = "run.json", "policy.safetensors"
CHECKPOINT, METRICS = "checkpoint.safetensors", "metrics.csv"

Curve = list[dict[str, int | float | None]]
"""The rows of metrics.csv."""


def _versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("v2xgym", "torch", "numpy")}
    return packages | {"python": platform.python_version()}


class Manifest(BaseModel):
    format: int = FORMAT
    scenario: str
    given_settings: dict[str, Value]
    settings: dict[str, Value]
    observation_size: int = Field(ge=1)
    actions: int = Field(ge=1)
    agent: str
    learner: Config
    seed: int = Field(ge=0)
    versions: dict[str, str] = Field(default_factory=_versions)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        if not (path / MANIFEST).is_file():
            raise InputError(
                f"{path} is not a run folder: it has no {MANIFEST}. `v2xgym train` makes one."
            )
        with self._reading(MANIFEST) as file:
            fields = TypeAdapter(dict[str, object]).validate_json(file.read_bytes())
            if fields.get("format") != FORMAT:
                raise ValueError(
                    f"its format is {fields.get('format')}, and this v2xgym reads {FORMAT}"
                )
            self.manifest = Manifest.model_validate(fields)

    @classmethod
    def create(cls, path: Path, manifest: Manifest) -> Self:
        write_json(path / MANIFEST, manifest.model_dump())
        return cls(path)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps a second process from training the same run."""
        with (self.path / MANIFEST).open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise InputError(f"{self.path} is being trained by another process.") from error
            yield

    def save(self, learner: Learner, curve: Curve) -> None:
        """The checkpoint comes last: if it is there, so is everything that it implies."""
        metadata = {"curve": json.dumps(curve)}
        write_csv(self.path / METRICS, curve)
        write_bytes(
            self.path / WEIGHTS, safetensors.torch.save(learner.online.state_dict(), metadata)
        )
        write_bytes(self.path / CHECKPOINT, safetensors.torch.save(learner.state_dict(), metadata))

    def restore(self, learner: Learner) -> Curve:
        """Puts the last checkpoint, if there is one, into the learner, and returns its curve."""
        if (self.path / CHECKPOINT).exists():
            self._load(CHECKPOINT, learner)
            return self.curve(CHECKPOINT)
        if (self.path / WEIGHTS).exists():
            raise InputError(
                f"{self.path} has a policy but no {CHECKPOINT}, so training cannot go on from it. "
                "Start a new run."
            )
        return []

    def curve(self, name: str = WEIGHTS) -> Curve:
        """How training went, up to the moment at which the named tensors were saved."""
        with self._reading(name) as file, safe_open(file, "pt") as tensors:
            return TypeAdapter(Curve).validate_json((tensors.metadata() or {}).get("curve", ""))

    def policy(self) -> Policy:
        if not (self.path / WEIGHTS).exists():
            raise InputError(
                f"{self.path} has no policy yet. Run: v2xgym train --resume {self.path}"
            )
        manifest = self.manifest
        network = QNetwork(manifest.learner, manifest.observation_size, manifest.actions)
        self._load(WEIGHTS, network)
        return deploy(network, f"The policy in {self.path}")

    def _load(self, name: str, module: nn.Module) -> None:
        with self._reading(name) as file:
            tensors = safetensors.torch.load_file(file)
            if _shapes(tensors) != _shapes(module.state_dict()):
                raise ValueError(f"its tensors are not those that {MANIFEST} describes")
            if not all(tensor.isfinite().all() for tensor in tensors.values()):
                raise ValueError("it holds values that are not finite")
            module.load_state_dict(tensors)

    @contextlib.contextmanager
    def _reading(self, name: str) -> Iterator[Path]:
        try:
            yield self.path / name
        except (OSError, ValueError, SafetensorError) as error:
            problem = str(error)
            if isinstance(error, ValidationError):
                first = error.errors()[0]
                problem = " ".join([*map(str, first["loc"]), first["msg"]])
            raise InputError(
                f"Cannot read {self.path / name}: {problem}. Restore the file, or train again."
            ) from error


def _shapes(tensors: dict[str, Tensor]) -> dict[str, Size]:
    return {name: tensor.shape for name, tensor in tensors.items()}
