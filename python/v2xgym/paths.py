"""Paths as users write them."""

import os
from pathlib import Path


def user_path(path: str | os.PathLike[str]) -> Path:
    """No shell expands a ~ in a file or after KEY=. `Path.expanduser` would raise on ~old.xml."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
