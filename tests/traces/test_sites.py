import numpy as np
import pytest

from v2xgym.envs.inputs import load_files
from v2xgym.errors import TraceError

METRES = "time,id,x,y\n0,a,0,0\n100,a,1000,0"
DEGREES = "time,id,x,y\n0,a,14.999,0\n10,a,15.001,0"
NETWORKS = "network,x,y\n5G,1,0\nlte,2,0\nWLAN 1,3,0\nwlan2,4,0\nLTE,5,0\n"


@pytest.fixture
def read(tmp_path):
    def read(content, scenario="offloading", trace=METRES):
        (path := tmp_path / "s.csv").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        (tmp_path / "t.csv").write_text(trace)
        settings = {"trace": tmp_path / "t.csv", "trace_geo": trace == DEGREES, "sites": path}
        return load_files(scenario, settings)["sites"].rows

    return read


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n1200.5,-3\n7,8",
        "Name;Y;X\r\nSüd;-3;1200,5\r\n;;\r\n#2;8;7\r\n\r\n".encode("cp1252"),
        "x\ty\n1200,5\t-3\n7\t8\n".encode("utf-16"),
        '\ufeffsep=,\nThe x and y\n\n"x (m)", y [m] ,note\n"1200,5",-3,"a,\nb"\n7,8,,\n',
        "# x y\n1.2005e3   \N{MINUS SIGN}3 \n# moved\n7 8\n",
        'x,y\n"1,200.50",-3\n7,8',
        "x;y\n1.200,50;-3\n7;8",
        "id,x,y,lon,lat\n1,1200.5,-3,0,0\n# 2 is gone\n3,7,8,0,0",
    ],
    ids=range(8),
)
def test_every_spelling_gives_the_same_sites(read, content):
    assert read(content).tolist() == [[1200.5, -3], [7, 8]]


@pytest.mark.parametrize(
    "content", ["lon,lat\n15.001,0", 'Latitude,Longitude\n0,"15,001"', "x,y\n15.001,0"]
)
def test_degrees_land_in_the_metres_of_the_trace(read, content):
    np.testing.assert_allclose(read(content, trace=DEGREES), [[111.319, 0]], atol=0.001)


def test_networks_are_named_or_in_order(read):
    assert read(NETWORKS, "network-selection")[:, 0].tolist() == [3, 0, 1, 2, 0]
    rows = read("x,y\n1,0\n2,0\n3,0\n4,0", "network-selection")
    assert rows.tolist() == [[n, n + 1, 0] for n in range(4)]
    assert read(NETWORKS).shape == (5, 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,2\n3,4", "line 1: expected a header"),
        ("x,y\n", "no sites"),
        ("x,y,X\n1,2,3", "line 1: two columns give x"),
        ("x,y\n\n1,", "line 3: y is missing"),
        ("x,y\n#N/A,1", "line 2: x is '#N/A'"),
        ("x,y\n1,5,2,5", "line 2: it has 4 cells"),
        ('x,y\n"1,200",5', "line 2: x is '1,200', whose ',' may"),
        ("x;y\n1.200;5,5", "line 2: x is '1.200', whose '.' may"),
        ("x,y\n" + "1,2\n" * 1001, "line 1002: it has over 1,000 sites"),
        ("x,y\n646000,5493000", "from all the traffic"),
        ("lon,lat\n11,49", "nothing says where"),
        ("lon,lat\n49,111", "line 2: longitude must be"),
        ("PK\3\4", "it is a workbook"),
        ("x,y\n1,2", "it has 1 sites and no column 'network'"),
        (NETWORKS.replace("5G", "6G"), "line 2: network is '6G'"),
        (NETWORKS.replace("5G", "lte"), "no site for 5g"),
    ],
    ids=lambda value: value[:20],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(TraceError, match=message):
        read(content, "network-selection")
