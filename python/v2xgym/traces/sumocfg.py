"""Running SUMO on a configuration, for its floating car data."""

import importlib.util
import os
import shutil
from pathlib import Path

from v2xgym.process import ChildProcess
from v2xgym.traces.fields import FaultError

_NAME = "v2xgym-trace"


def run_sumo(config: Path, folder: Path, timeout_s: float) -> Path:
    """Simulate `config`, with every output in `folder`. Returns the FCD file."""
    program, environment = _find_sumo()
    options = {
        "configuration-file": str(config.absolute()),
        # SUMO puts the prefix between each output's folder and its name. Climbing to the root from
        # there also catches the outputs that the configuration and its detectors ask for.
        "output-prefix": "../" * 64 + f"{str(folder.resolve()).lstrip('/')}/",
        "fcd-output": f"{_NAME}.xml",
        "fcd-output.geo": "false",
        "fcd-output.attributes": "x,y,lane",
        "precision": "4",
        "remote-port": "0",
        "no-step-log": "true",
    }
    command = [program, *(f"--{key}={value}" for key, value in options.items())]
    process = ChildProcess(command, environment, folder)
    try:
        if not (status := process.exit_status(timeout_s)):
            raise FaultError(
                f"SUMO did not finish in {timeout_s:g} s; set an <end> time, "
                "or raise trace_sumo_timeout_s (in load_trace: sumo_timeout_s)"
            )
        output = next(folder.glob(f"{_NAME}*"), None)
        if output is None or not process.succeeded:
            text = process.last_output()
            cause = " ".join(text[max(text.find("Error"), 0) :].split())[:500]
            raise FaultError(f"SUMO {status}: {cause}")
    finally:
        process.stop()
    return output


def _find_sumo() -> tuple[str, dict[str, str]]:
    """The program and its environment. Importing the wheel's package would alter ours."""
    spec = importlib.util.find_spec("sumo")
    home = Path(spec.origin).parent if spec and spec.origin else None
    if home and (program := shutil.which("sumo", path=home / "bin")):
        proj = str(home / "data" / "proj")
        return program, {**os.environ, "SUMO_HOME": str(home), "PROJ_DATA": proj, "PROJ_LIB": proj}
    if program := shutil.which("sumo"):
        return program, dict(os.environ)
    raise FaultError(
        "running it needs SUMO: pip install 'eclipse-sumo==1.28.*', or put `sumo` on PATH"
    )
