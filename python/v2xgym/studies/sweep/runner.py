"""A process that runs trials one after another, with ns-3 inside it. pool.py starts and ends it.

Usage: python -m v2xgym.studies.sweep.runner STAGE SOCKET, the last being a file descriptor.
"""

import functools
import json
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path

from v2xgym.errors import Error
from v2xgym.studies.policies import find_source
from v2xgym.studies.rollout import evaluate, prepare
from v2xgym.studies.setup import Setup
from v2xgym.studies.sweep.stage import read_staged
from v2xgym.studies.sweep.trial import Outcome, Task

_LONGEST_ERROR = 2000
_find_source = functools.lru_cache(32)(find_source)


def main(stage: Path, line: Connection) -> None:
    while True:
        key, task, seed = json.loads(line.recv_bytes())
        started, tally, problem = time.perf_counter(), None, None
        try:
            tally = _play(stage, Task(*task), seed)
        except Error as error:
            problem = str(error)[:_LONGEST_ERROR]
        except Exception as error:  # a user's `Policy` may raise anything
            problem = f"{type(error).__name__}: {error}"[:_LONGEST_ERROR]
        outcome = Outcome(key, tally, problem, round(time.perf_counter() - started, 4))
        line.send_bytes(json.dumps(outcome).encode())


def _play(stage: Path, task: Task, seed: int | None) -> list[list[float]] | None:
    files = {key: read_staged(stage / name) for key, name in task.files.items()}
    setup = Setup(task.scenario, {**task.settings, **files})
    name = str(stage / task.policy) if task.staged else task.policy
    policy = _find_source(name, task.scenario).policy
    if seed is None:
        prepare(setup, policy)
        return None
    evaluation = evaluate(setup, policy, [seed], transport="local")
    tally: list[list[float]] = evaluation.tallies[0].tolist()
    return tally


if __name__ == "__main__":
    main(Path(sys.argv[1]), Connection(int(sys.argv[2])))
