"""Vehicle movement from SUMO and ns-2 files. `docs/traces.md` says how each is read."""

from v2xgym.traces.load import load_trace
from v2xgym.traces.trace import Trace

__all__ = ["Trace", "load_trace"]
