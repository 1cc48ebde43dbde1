"""A trace file's bytes and lines, unpacked and within limits."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from v2xgym.traces.fields import FaultError

MAX_LINE = 2**20
MAX_EXPANSION = 250
FREE_EXPANSION = 64 * 2**20
_BUFFER = 2**16


class _Unpacker(io.RawIOBase):
    """Reads a gzip file, and stops if it grows as no real trace does."""

    def __init__(self, packed: BinaryIO) -> None:
        self._packed = packed
        self._stream = gzip.GzipFile(fileobj=packed)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count = self._stream.readinto(buffer)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise FaultError(f"the gzip data is cut short or damaged ({error})") from None
        if self._stream.tell() > max(FREE_EXPANSION, MAX_EXPANSION * self._packed.tell()):
            raise FaultError(
                f"it unpacks to over {MAX_EXPANSION} times its size; if you trust it, gunzip it"
            )
        return count


@contextmanager
def open_bytes(path: Path) -> Iterator["io.BufferedReader[Any]"]:
    """Open a file, whether or not it is gzipped."""
    with io.BufferedReader(io.FileIO(path), _BUFFER) as file:
        packed = file.peek().startswith(b"\x1f\x8b")
        yield io.BufferedReader(_Unpacker(file), _BUFFER) if packed else file


def read_lines(stream: BinaryIO) -> Iterator[str]:
    """Yield the lines of a text file, and close it."""
    with io.TextIOWrapper(stream, encoding="utf-8-sig", errors="backslashreplace") as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), 1):
            if len(line) == MAX_LINE or "\0" in line:
                raise FaultError("expected UTF-8 text with lines under 1 MiB", number)
            yield line
