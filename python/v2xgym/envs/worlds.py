"""What the three views share: opening a simulation, and turning its bytes into arrays."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from v2xgym.bridge.settings import require_known
from v2xgym.bridge.simulation import Request, Simulation
from v2xgym.errors import ActionError, SettingError
from v2xgym.traces import Trace, load_trace

MAX_WORKERS = 256
_INT64 = np.dtype(np.int64)


class Worlds:
    """A running simulation of `count` worlds.

    Args:
        transport: "zmq" runs ns-3 in worker processes, "local" in this one. Results are the same.
        workers: How many processes share the worlds. One by default; one a world at phy="full".
        measurements: Names of the scenario's measurements to compute and put in `info`.
        observe: If false, observations are empty and the work of keeping them is saved.
        start_timeout: Seconds that a worker may take to start.
        step_timeout: Seconds that one step or reset may take.
        settings: The scenario's own settings.
    """

    def __init__(
        self,
        scenario: str,
        count: int,
        /,
        *,
        transport: str = "zmq",
        workers: int | None = None,
        measurements: Sequence[str] = (),
        observe: bool = True,
        start_timeout: float = 60,
        step_timeout: float = 600,
        **settings: object,
    ) -> None:
        require_known("transport", transport, ("zmq", "local"))
        count = _check_count("num_envs", count, 1 << 24)
        names = measurement_names(measurements)
        request = build_request(
            scenario, settings, worlds=count, measurements=names, observe=observe
        )
        self.simulation: Simulation
        if transport == "local":
            from v2xgym.bridge.local import LocalSimulation

            if workers is not None:
                raise SettingError("transport='local' has no workers. Leave `workers` out.")
            self.simulation = LocalSimulation(request)
        else:
            from v2xgym.bridge.pool import WorkerPool

            if workers is None:
                workers = count if str(settings.get("phy")).lower() == "full" else 1
            self.simulation = WorkerPool(
                request,
                min(count, _check_count("workers", workers, MAX_WORKERS)),
                _check_seconds("start_timeout", start_timeout),
                _check_seconds("step_timeout", step_timeout),
            )
        self.interface = self.simulation.interface
        size = self.interface.observation_size if observe else 0
        self.observation_shape = (self.interface.agents, size)
        shapes = {m.name: tuple(m.shape) for m in self.interface.measurements}
        self._measurement_shapes = {name: shapes[name] for name in names}

    def observation_space(self, shape: tuple[int, ...]) -> spaces.Space[Any]:
        return spaces.Box(self.interface.observation_low, self.interface.observation_high, shape)

    def joint_action_space(self) -> spaces.MultiDiscrete:
        return spaces.MultiDiscrete(np.full(self.interface.agents, self.interface.actions))

    def measured(self, buffers: Sequence[bytes], *batch: int) -> dict[str, Any]:
        """The measurements by name, with `batch` as their leading dimensions."""
        return {
            name: np.frombuffer(buffer).reshape((*batch, *shape)).copy()
            for (name, shape), buffer in zip(self._measurement_shapes.items(), buffers, strict=True)
        }

    def endings(self, tallies: bytes, count: int) -> list[dict[str, Any]]:
        """What `info` says of each of the `count` episodes that have just ended."""
        return [
            {"metrics": self.interface.summarise(tally), "tally": tally.copy()}
            for tally in np.frombuffer(tallies).reshape(count, 2, -1)
        ]


def build_request(scenario: str, settings: Mapping[str, object], **fields: Any) -> Request:
    """Reads the trace, if the settings name one: simulators are sent arrays, never paths."""
    values = dict(settings)
    source: Any = values.pop("trace", None)
    if source is not None:
        trace = source if isinstance(source, Trace) else load_trace(source)
        fields |= {
            "tables": {"trace": trace.samples.tobytes()},
            "files": {"trace": str(trace.path)},
        }
    return Request(str(scenario), values, **fields)


def measurement_names(measurements: Sequence[str]) -> tuple[str, ...]:
    names = [measurements] if isinstance(measurements, str) else measurements
    return tuple(dict.fromkeys(map(str, names)))


def action_bytes(action: object, shape: tuple[int, ...]) -> bytes:
    """The action as the protocol carries it. The simulator checks its range."""
    try:
        array = np.asarray(action)
    except (ValueError, TypeError, RuntimeError) as error:
        raise ActionError(f"The action is not an array of shape {shape}: {error}") from error
    if array.shape != shape:
        raise ActionError(
            f"The action must have shape {shape}, one value for each agent, not {array.shape}."
        )
    if array.dtype is not _INT64:
        if array.dtype.kind not in "iu":
            raise ActionError(f"Actions must be integers, not {array.dtype}.")
        array = array.astype(_INT64)
    return array.tobytes()


def _check_count(name: str, value: object, limit: int) -> int:
    if isinstance(value, numbers.Integral) and 1 <= int(value) <= limit:
        return int(value)
    raise SettingError(f"{name} must be a whole number from 1 to {limit}, not {value!r}.")


def _check_seconds(name: str, value: object) -> float:
    if isinstance(value, numbers.Real) and 0 < float(value) < math.inf:
        return float(value)
    raise SettingError(f"{name} must be a positive number of seconds, not {value!r}.")
