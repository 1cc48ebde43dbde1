from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("mine.py", "as mine:FUNCTION"),
        ("model.zip", "Export the model as ONNX"),
        ("run/policy.safetensors", "Give the run folder, run,"),
        ("sidelink", "validate POLICY --scenario sidelink"),
        ("sps", "name its scenario with --scenario"),
        ("x" * 300, "There is no run folder"),
    ],
    ids=lambda text: text[:20],
)
def test_what_is_not_a_policy_gets_advice_that_fits_it(v2xgym, name, advice):
    Path("run").mkdir()
    for file in ("mine.py", "model.zip", "run/run.json", "run/policy.safetensors"):
        Path(file).touch()
    assert advice in v2xgym(f"validate {name}", 2)
