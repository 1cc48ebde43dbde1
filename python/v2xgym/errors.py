"""Everything that v2xgym raises. `InputError` is the caller's to fix; the rest are failures."""


class Error(Exception):
    """Base of every v2xgym error."""


class InputError(Error, ValueError):
    """Something the caller gave cannot be used. Nothing was changed."""


class SettingError(InputError):
    """A scenario, setting or option is unknown, out of range or at odds with another."""


class ActionError(InputError):
    """An action is outside its space or has the wrong shape."""


class TraceError(InputError):
    """A mobility trace cannot be read."""


class StateError(Error, RuntimeError):
    """A call came at the wrong moment, such as a step after the episode's end."""


class SimulatorError(Error, RuntimeError):
    """The simulator failed, died or could not be reached. The next `reset` starts afresh."""


class SimulatorTimeoutError(SimulatorError, TimeoutError):
    """The simulator did not answer in time."""


class ProtocolError(SimulatorError):
    """The peer sent something that the wire protocol does not allow."""
