import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

HEADER = '<!-- <fcd-output value="f.xml"/> <fcd-output.geo value="{}"/> -->'
BERLIN = [(13.4, 52.5), (13.400161, 52.500049), (13.400322, 52.500098)]


def fcd(points, extra="", header=""):
    steps = (
        f'<timestep time="{t}"><vehicle id="a" x="{x!r}" y="{y!r}" {extra}/></timestep>'
        for t, (x, y) in enumerate(points)
    )
    return f"{header}<fcd-export>{''.join(steps)}</fcd-export>"


def travel(lon, lat, bearing, metres):
    """The end of a geodesic on WGS 84, by integrating its differential equations."""

    def slope(state):
        _, phi, alpha = state
        w = 1 - 0.00669437999014 * math.sin(phi) ** 2
        across, along = 6378137 / w**0.5, 6378137 * (1 - 0.00669437999014) / w**1.5
        turn = math.sin(alpha) / (across * math.cos(phi))
        return np.array([turn, math.cos(alpha) / along, turn * math.sin(phi)])

    state, step = np.radians([lon, lat, bearing]), metres / 200
    for _ in range(200):
        state = state + step * slope(state + step / 2 * slope(state))
    return (math.degrees(state[0]) + 180) % 360 - 180, math.degrees(state[1])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    lon=st.sampled_from([13.4, -122.3, 0, 179.99]),
    lat=st.floats(-75, 75),
    bearing=st.floats(0, 360),
    metres=st.floats(0, 80_000),
)
def test_distance_and_bearing_from_the_centre_hold_to_a_centimetre(load, lon, lat, bearing, metres):
    corners = [((lon + d * 5 + 180) % 360 - 180, lat + d) for d in (-1, 1)]
    trace = load(fcd([travel(lon, lat, bearing, metres), *corners]), geo=True)
    angle = math.radians(bearing)
    assert trace.origin == pytest.approx((lon, lat), abs=1e-9)
    assert (
        math.dist(trace.position("a", 0), (metres * math.sin(angle), metres * math.cos(angle)))
        < 0.01
    )


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (fcd(BERLIN, header=HEADER.format("true")), {}),
        (fcd(BERLIN, extra='speed="12.2"'), {}),
        (fcd(BERLIN), {"geo": True}),
    ],
    ids=["header", "speed", "option"],
)
def test_degrees_are_recognised(load, text, options):
    trace = load(text, **options)
    assert trace.position("a", 1) == pytest.approx((0, 0), abs=0.01)
    assert trace.position("a", 2) == pytest.approx((10.933, 5.453), abs=0.01)


@pytest.mark.parametrize(
    ("points", "header", "options"),
    [
        (BERLIN, "", {"geo": False}),
        (BERLIN, HEADER.format("false"), {}),
        ([(8.123456, -1.6), (22.930841, -1.6)], HEADER.format("true"), {}),
        ([(181.123456, 0.0)], "", {}),
        ([(13.41, 52.5)], "", {}),
    ],
    ids=["option", "header", "network without projection", "off the globe", "two decimals"],
)
def test_metres_are_left_alone(load, points, header, options):
    trace = load(fcd(points, header=header), **options)
    assert (trace.position("a", 0), trace.origin) == (points[0], None)


def test_a_gap_survives_projection(load):
    text = fcd(BERLIN).replace('<vehicle id="a" x="13.400161"', '<person x="0"')
    trace = load(text, geo=True)
    assert trace.position("a", 1) is None
    assert trace.position("a", 2) == pytest.approx((10.933, 5.453), abs=0.01)


def test_doubt_is_not_guessed_away(refusal):
    assert refusal(fcd(BERLIN)).startswith("x=13.4 y=52.5 could be degrees or metres")


def test_metres_declared_as_degrees(refusal):
    assert "needs longitude in x" in refusal(fcd([(0, 500)]), geo=True)
    assert "spans over 2,000 km" in refusal(fcd([(0, 0), (80, 50)]), geo=True)
