import math
import pickle
from pathlib import Path

import numpy as np
import pytest

from v2xgym.errors import InputError
from v2xgym.traces import Trace

NAN = math.nan
ROWS = [
    (0, 1, 0, 0),
    (0, 3, 10, -20),
    (0, 3, 50, 50),
    (0, 4, 60, 50),
    (0, 5, NAN, NAN),
    (0, 7, 0, 1),
    (0, 8, 0, 2),
    (1, 9, 5, 5),
]
TRACE = Trace(Path("made.xml"), ["a", "b"], np.array(ROWS, float))


@pytest.mark.parametrize(
    ("vehicle", "t", "expected"),
    [
        ("a", 0.999, None),
        ("a", 1, (0, 0)),
        ("a", 2.5, (7.5, -15)),
        ("a", 3, (50, 50)),
        ("a", 3.5, (55, 50)),
        ("a", 4, (60, 50)),
        ("a", 4.001, None),
        ("a", 5, None),
        ("a", 6.999, None),
        ("a", 7, (0, 1)),
        ("a", 8, (0, 2)),
        ("a", 8.001, None),
        ("a", NAN, None),
        ("b", 9, (5, 5)),
        ("b", 8, None),
    ],
)
def test_position_follows_the_rows(vehicle, t, expected):
    assert TRACE.position(vehicle, t) == expected


def test_a_snapshot_stands_for_ever(load):
    trace = load("$node_(0) set X_ 5\n$node_(0) set Y_ 7\n", "parked.tcl")
    assert [trace.position("0", t) for t in (0, 100, NAN)] == [(5, 7), (5, 7), None]


def test_span_covers_every_vehicle():
    assert (TRACE.start, TRACE.end) == (1, 9)


def test_unknown_id_is_refused():
    with pytest.raises(InputError, match="no vehicle 0; its ids are strings such as 'a'"):
        TRACE.position(0, 1)


def test_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(TRACE)).position("a", 2) == (5, -10)
