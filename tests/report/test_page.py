import math
import os

import pytest

from v2xgym.report import figures
from v2xgym.report.files import write_bytes
from v2xgym.report.page import Plot, Section, write_report
from v2xgym.report.tables import Table, format_estimate


def test_a_report_holds_its_figures_and_keeps_text_as_text(tmp_path):
    rows = [{"environment_steps": 1, "reward_per_step": 0.5}]
    plot = Plot("curve", figures.learning_curve(rows, {"random": 0}), rows)
    text = "<script>alert(1)</script>"
    section = Section(text, text, [Table([text], [[text]])], plot)
    page = write_report(tmp_path, text, text, [section]).read_text()
    assert "<script" not in page
    assert page.count("src=") == page.count('src="data:image/svg+xml;base64,') == 1
    assert (tmp_path / "figures/curve.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "figures/curve.csv").read_text().splitlines()[1] == "1,0.5"


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    write_bytes(tmp_path / "file", b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"Could not write .*file: No space left"):
        write_bytes(tmp_path / "file", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((0.65234, 0.6481, 0.6559), "0.652 [0.648, 0.656]"),
        ((-5.0412,), "-5.04"),
        ((0.00671,), "0.00671"),
        ((1234.5678,), "1235"),
        ((2, 2, 2), "2.00"),
        ((0,), "0"),
        ((math.nan,), "n/a"),
    ],
)
def test_estimates_show_three_digits(numbers, text):
    assert format_estimate(*numbers) == text
