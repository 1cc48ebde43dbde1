import pytest

from v2xgym.errors import TraceError
from v2xgym.traces import load_trace


@pytest.fixture(scope="session")
def load(tmp_path_factory):
    """Write text or bytes to a file, and load it."""
    folder = tmp_path_factory.mktemp("files")

    def load(content, name="trace", **options):
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_trace(path, **options)

    return load


@pytest.fixture(scope="session")
def refusal(load):
    """The message with which a file is refused, after the file's name."""

    def refusal(content, name="trace", **options):
        with pytest.raises(TraceError) as caught:
            load(content, name, **options)
        _, named, rest = str(caught.value).partition(f"/{name}")
        assert named
        return rest.lstrip(",: ")

    return refusal
