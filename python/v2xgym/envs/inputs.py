"""The files that settings name. Simulators are sent arrays, never paths."""

from collections.abc import Mapping
from typing import Any

from v2xgym.bridge.simulation import Request
from v2xgym.selection.judgements import load_judgements
from v2xgym.traces import Trace, load_trace


def build_request(scenario: str, settings: Mapping[str, object], **fields: Any) -> Request:
    """Reads the files that the settings name: simulators are sent arrays, never paths."""
    values: dict[str, Any] = dict(settings)
    tables, files = {}, {}
    if (source := values.pop("trace", None)) is not None:
        trace = source if isinstance(source, Trace) else load_trace(source)
        tables["trace"], files["trace"] = trace.samples.tobytes(), str(trace.path)
    if (source := values.pop("judgements", None)) is not None:
        tables["judgements"], files["judgements"] = load_judgements(source).tobytes(), str(source)
    return Request(str(scenario), values, tables, files=files, **fields)
