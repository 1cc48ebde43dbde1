"""Folders for results. One that already holds anything is never written to."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path

from v2xgym.errors import InputError

DEFAULT_PARENT = Path("runs")


def claim_folder(wanted: Path | None, stem: str) -> Path:
    """Makes `wanted` or, for None, the first free one of runs/STEM-1, runs/STEM-2 and so on."""
    folder = DEFAULT_PARENT if wanted is None else wanted
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if wanted is None:
            return _first_free(stem)
        taken = any(folder.iterdir())
    except OSError as error:
        raise InputError(
            f"Cannot use {folder} as a folder: {error.strerror}. Give another with --out."
        ) from error
    if taken:
        raise InputError(
            f"{folder} is not empty, and results are never overwritten. Give another with --out."
        )
    return folder


@contextlib.contextmanager
def claimed_folder(wanted: Path | None, stem: str) -> Iterator[Path]:
    """As `claim_folder`, but a numbered folder in which nothing was written is removed again."""
    folder = claim_folder(wanted, stem)
    try:
        yield folder
    finally:
        if wanted is None:
            with contextlib.suppress(OSError):
                folder.rmdir()
                DEFAULT_PARENT.rmdir()


def _first_free(stem: str) -> Path:
    for number in itertools.count(1):
        folder = DEFAULT_PARENT / f"{stem}-{number}"
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder
