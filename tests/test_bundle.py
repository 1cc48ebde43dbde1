"""The libraries that the wheel carries beside our own."""

import ctypes
import importlib.util
import re
from pathlib import Path

import numpy as np
import pytest

LIB = Path(importlib.util.find_spec("v2xgym._native").origin).with_name("lib")
CCK = {5.5: "29GetDsssDqpskCck5_5", 11: "28GetDsssDqpskCck11"}

pytestmark = pytest.mark.skipif(
    not (LIB / "libns3.44-wifi.so").exists(), reason="a build with NS3_ROOT bundles nothing"
)


def success_rate(mbps, sinr_db):
    """That of 1000 bytes, by ns-3's 802.11b error model."""
    wifi = ctypes.CDLL(LIB / "libns3.44-wifi.so")
    rate = wifi[f"_ZN3ns318DsssErrorRateModel{CCK[mbps]}SuccessRateEdm"]
    rate.restype, rate.argtypes = ctypes.c_double, [ctypes.c_double, ctypes.c_uint64]
    return rate(10 ** (sinr_db / 10), 8000)


def test_no_code_of_gsl_is_installed():
    contents = [file.read_bytes() for file in LIB.iterdir()]
    assert not any(b"\0cblas_" in content for content in contents)
    assert {name for each in contents for name in re.findall(rb"\0(gsl_\w+)", each)} == {
        b"gsl_cdf_ugaussian_P",
        b"gsl_integration_qagiu",
        b"gsl_integration_workspace_alloc",
        b"gsl_integration_workspace_free",
    }


def test_the_notice_names_every_library_of_others():
    names = {re.match(r"lib([a-z]+)", file.name)[1] for file in LIB.iterdir()}
    notice = Path(__file__).parents[1].joinpath("NOTICE").read_text()
    assert [name for name in names - {"v"} if f"lib{name}" not in notice] == []


@pytest.mark.parametrize(
    ("mbps", "sinr_db", "with_gsl"),
    [
        (5.5, 2, 0.010814143),
        (5.5, 3, 0.432321808),
        (5.5, 5, 0.993248297),
        (11, 6, 0.425250532),
        (11, 9, 0.999758605),
    ],
)
def test_802_11b_has_the_success_rates_that_gsl_gives(mbps, sinr_db, with_gsl):
    assert success_rate(mbps, sinr_db) == pytest.approx(with_gsl, abs=1e-8)


def test_802_11b_has_a_probability_at_any_sinr():
    weak, strong = ([success_rate(11, db) for db in np.arange(a, a + 99)] for a in (-100, 12))
    assert 0 <= min(weak) <= max(weak) < 1e-8
    assert 1 - 1e-7 < min(strong) <= max(strong) <= 1
