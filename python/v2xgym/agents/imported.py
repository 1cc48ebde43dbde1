"""A user's own policy, named as `module:callable`."""

import contextlib
import pkgutil
import sys
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from v2xgym.agents.policy import Actions, Actor, Observations, Policy
from v2xgym.bridge.interface import Interface
from v2xgym.errors import ActionError, InputError


def import_policy(name: str) -> Policy:
    """The callable maps one world's observations [agents, size] to its actions [agents].

    A class is instantiated for each episode, so it can keep state. A `Policy` is used as it is.
    """
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    with _users_code(f"Could not import {name} from the working folder or installed packages"):
        target = pkgutil.resolve_name(name)
    if isinstance(target, Policy):
        return target
    if not callable(target):
        raise InputError(f"{name} must be a function or a class, not {type(target).__name__}.")

    def start(interface: Interface, seeds: Sequence[int]) -> Actor:
        with _users_code(f"{name} could not be built without arguments"):
            deciders = [target() if isinstance(target, type) else target for _ in seeds]

        def act(observations: Observations, info: object) -> Actions:
            with _users_code(f"{name} failed on observations of shape {observations.shape[1:]}"):
                answers = [np.asarray(d(o)) for d, o in zip(deciders, observations, strict=True)]
            for answer in answers:
                if answer.shape != (interface.agents,) or answer.dtype.kind not in "iu":
                    raise ActionError(
                        f"{name} returned {answer.dtype} of shape {answer.shape}, but the scenario "
                        f"takes integers of shape ({interface.agents},): one action for each "
                        f"{interface.agent_name}, from 0 to {interface.actions - 1}."
                    )
            return np.array(answers, np.int64)

        return act

    return Policy(start)


@contextlib.contextmanager
def _users_code(problem: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        ours = last.filename in (__file__, pkgutil.__file__) or last.filename.startswith("<frozen")
        place = "" if ours else f" ({last.filename}, line {last.lineno})"
        raise InputError(f"{problem}. {type(error).__name__}: {error}{place}") from error
