import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def trace(workdir):
    """Four vehicles that stand in a row for 4 s, as parked.xml."""
    cars = "".join(f'<vehicle id="v{n}" x="{n * 30}" y="0"/>' for n in range(4))
    steps = "".join(f'<timestep time="{time}">{cars}</timestep>' for time in range(5))
    Path("parked.xml").write_text(f"<fcd-export>{steps}</fcd-export>")


@pytest.fixture(scope="module")
def ray_cluster():
    """Two nodes of one core on loopback, which contact nothing outside."""
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory(dir="/tmp") as folder:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps it to 127.0.0.1
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("RAY_memory_monitor_refresh_ms", "0")
        pytest.importorskip("ray")
        from ray._private.node import Node
        from ray.cluster_utils import Cluster

        # Even with statistics and dashboard off, this process asks which cloud it is running in.
        patch.setattr(Node, "start_api_server", lambda *_, **__: None)
        cluster = Cluster()
        try:
            cluster.add_node(include_dashboard=False, no_monitor=True)
            cluster.add_node()
            yield cluster
        finally:
            cluster.shutdown()
