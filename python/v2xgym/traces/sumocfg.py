"""Running SUMO on a configuration, for its floating car data."""

import importlib.util
import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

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
    log = folder / "v2xgym-messages"
    with log.open("wb") as messages:
        process = subprocess.Popen(
            [program, *(f"--{key}={value}" for key, value in options.items())],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=messages,
            start_new_session=True,
        )
    try:
        process.wait(timeout_s)
    except subprocess.TimeoutExpired:
        raise FaultError(
            f"SUMO did not finish in {timeout_s:g} s; set an <end> time or raise sumo_timeout_s"
        ) from None
    finally:
        if process.returncode is None:
            # The whole group, since the `sumo` on PATH may be a script that starts the real one.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    output = next(folder.glob(f"{_NAME}*"), None)
    if process.returncode or output is None:
        text = log.read_text(errors="replace")
        cause = " ".join(text[max(text.find("Error"), 0) :].split())[:500]
        raise FaultError(f"SUMO failed with status {process.returncode}: {cause}")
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
