import gzip

import numpy as np
import pytest

from v2xgym.envs.inputs import load_files
from v2xgym.errors import TraceError
from v2xgym.traces import buildings

POLYGONS = """<?xml version="1.0" encoding="UTF-8"?>
<additional>
    <poly id="lake" type="water" fill="1" shape="0,0 90,0 90,90"/>
    <poly id="Bäckerei" type="building" fill="1" shape="10,20 30,20 30,40.5 10,20"/>
    <poly id="b" type="building.yes" shape="50,0 60,0 60,9 50,9"/>
    <poi id="p" type="building" x="1" y="1"/>
</additional>
"""
ROWS = [[0, 10, 20], [0, 30, 20], [0, 30, 40.5], [1, 50, 0], [1, 60, 0], [1, 60, 9], [1, 50, 9]]
METRES = "time,id,x,y\n0,a,0,0\n10,a,100,0"
DEGREES = "time,id,x,y\n0,a,14.999,0\n10,a,15.001,0"
UTM = '<location netOffset="-500000,0" projParameter="+proj=utm +zone=33 +ellps=WGS84"/>'
IN_DEGREES = '<poly type="building" geo="1" shape="15,0 15.001,0 15,0.001"/>'


def more(elements):
    return POLYGONS.replace("<poi ", f"{elements}<poi ")


def declared(encoding):
    return POLYGONS.replace("UTF-8", encoding).encode(encoding, "replace")


@pytest.fixture
def read(tmp_path):
    def read(content, trace=METRES):
        (path := tmp_path / "b.xml").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        (tmp_path / "t.csv").write_text(trace)
        settings = {"trace": tmp_path / "t.csv", "trace_geo": trace == DEGREES, "buildings": path}
        return load_files("sidelink", settings)["buildings"].rows

    return read


SAME = {
    "plain": POLYGONS,
    "gzip": gzip.compress(POLYGONS.encode()),
    "shapes": POLYGONS.replace("additional", "shapes"),
    "bom": POLYGONS.encode("utf-8-sig"),
    "saved-as-utf-16": POLYGONS.encode("utf-16"),
    "saved-as-ansi": POLYGONS.encode("cp1252"),
    **{name: declared(name) for name in ("UTF-16BE", "UTF-32", "ISO-8859-1", "Shift_JIS")},
    "heights": POLYGONS.replace("50,0 60,0", "50,0,7 60,0,7"),
    "typed": POLYGONS.replace("50,0 60,0", " 50, 0\n\t60 ,0 60,0").replace(
        '"building.', '"Building.'
    ),
    "twice": more('<poly type="building.roof" shape="60,9 60,0 50,0 50,9 60,9"/>'),
    "no-area": more("".join(f'<poly type="building" shape="1,1{s}"/>' for s in ("", " 2,2 5,5"))),
    "others": more("".join(f'<poly type="{t}" shape="1,1 9,1 9,9"/>' for t in ("", "building.no"))),
    "circular": more('<include href="b.xml"/>'),
    "netedit": POLYGONS.replace('type="water" fill="1"', 'fill="0"')
    .replace('type="building"', "")
    .replace('type="building.yes"', 'type=""'),
}


@pytest.mark.parametrize("name", SAME)
def test_every_spelling_gives_the_same_outlines(read, name):
    assert read(SAME[name]).tolist() == ROWS


@pytest.mark.parametrize(
    ("elements", "trace", "scale"),
    [
        (IN_DEGREES, DEGREES, 1),
        (IN_DEGREES.replace('geo="1"', ""), DEGREES, 1),
        (UTM + IN_DEGREES, METRES, 0.9996),
        (UTM + '<poly type="building" shape="0,0 111.275,0 0,110.530"/>', DEGREES, 1),
    ],
)
def test_outlines_land_in_the_metres_of_the_trace(read, elements, trace, scale):
    expected = np.array([[0, 0], [111.319, 0], [0, 110.574]]) * scale
    np.testing.assert_allclose(read(f"<a>{elements}</a>", trace)[:, 1:], expected, atol=0.002)


@pytest.mark.parametrize(
    ("content", "trace", "message"),
    [
        (POLYGONS.replace("building", "park"), METRES, r"no buildings.*'water' \(1\), 'park'"),
        ("<net/>", METRES, "it has no <poly>"),
        (POLYGONS.replace("40.5", "nan"), METRES, "line 4: a coordinate is 'nan'"),
        (POLYGONS.replace("30,40.5", "30,0,40,5"), METRES, "line 4: a shape has the corner"),
        (POLYGONS[:-20], METRES, "line 6: the XML is malformed"),
        (POLYGONS.replace("UTF-8", "klingon"), METRES, "line 1: its encoding"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><a/>', METRES, "declares an XML entity"),
        ("<a>" * 50, METRES, "nested over 16"),
        (more('<include href="lost.xml"/>'), METRES, "lost.xml: No such file"),
        (POLYGONS, METRES.replace(",0\n", ",5e6\n") + "5e6", "from all the traffic"),
        (POLYGONS, DEGREES, "in metres and the trace is in degrees"),
        (IN_DEGREES, METRES, "polyconvert --net-file"),
        (f"<a>{UTM.replace('WGS84', 'bessel')}{IN_DEGREES}</a>", METRES, "not UTM on WGS 84"),
    ],
    ids=lambda value: value[-20:],
)
def test_faults_are_named(read, content, trace, message):
    with pytest.raises(TraceError, match=message):
        read(content, trace)


def test_corners_are_limited(read, monkeypatch):
    monkeypatch.setattr(buildings, "MAX_CORNERS", 5)
    with pytest.raises(TraceError, match="line 5: it has over 5 corners"):
        read(POLYGONS + " ")
