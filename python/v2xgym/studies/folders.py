"""Folders for results. One that already holds anything is never written to."""

import itertools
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


def _first_free(stem: str) -> Path:
    for number in itertools.count(1):
        folder = DEFAULT_PARENT / f"{stem}-{number}"
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder
