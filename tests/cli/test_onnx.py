import sys
from pathlib import Path

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")

ECHO = "echo --set agents=3 --set actions=4 --set episode_steps=20 --episodes 2"
TINY = "--learner steps=30 --learner random_steps=5 --learner width=8 --learner worlds=2"


def save(takes, gives, dtype="float", ending="Identity(values)", inputs="", metadata=None):
    """A model that answers `echo`: an action's value falls with its distance from the cue."""
    answer = "int64" if "ArgMax" in ending else "float"
    text = f"""
    <ir_version: 8, opset_import: ["" : 17]>
    model ({dtype}[{takes}] x {inputs}) => ({answer}[{gives}] y) {{
        rows = Constant <value = int64[2] {{-1, 5}}> ()
        first = Constant <value = int64[1] {{0}}> ()
        cues = Constant <value = float[4] {{0, 0.333, 0.667, 1}}> ()
        shape = Constant <value = int64[{gives.count(",") + 1}] {{{gives.replace("B", "-1")}}}> ()
        single = Cast <to = 1> (x)
        flat = Reshape(single, rows)
        cue = Gather <axis = 1> (flat, first)
        off = Sub(cue, cues)
        distance = Abs(off)
        values = Neg(distance)
        answer = {ending}
        y = Reshape(answer, shape)
    }}"""
    model = onnx.parser.parse_model(text)
    onnx.helper.set_model_props(model, metadata or {})
    onnx.save(model, "m.onnx")


BEST = {"ending": "ArgMax <axis = 1> (values)"}


@pytest.mark.parametrize(
    ("takes", "gives", "options"),
    [
        ("B,5", "B,4", {}),
        ("B,5", "B", BEST),
        ("B,5", "B,1", BEST),
        ("B,5", "B,4", {"dtype": "double"}),
        ("1,5", "B,4", {}),
        ("4,5", "B,4", {}),
        ("B,1,5", "B,4", {}),
        ("B,3,5", "B,3,4", {}),
        ("B,3,5", "B,12", {}),
        ("B,N,5", "B,3", BEST),
        ("1,15", "B,3", BEST),
    ],
)
def test_joint_and_per_agent_layouts_are_told_apart(v2xgym, takes, gives, options):
    save(takes, gives, **options)
    assert v2xgym(f"run {ECHO} --policy m.onnx --json")["metrics"]["reward_per_step"] == 3


@pytest.mark.parametrize(
    ("takes", "gives", "options", "words"),
    [
        ("B,10", "B,8", {}, ["takes shape (any, 10)", "5 values for each of 3 agents"]),
        ("B,5", "B,2,2", {}, ["float32 of shape (batch, 2, 2)", "4 actions for each of 3"]),
        ("B,3,5", "B,4,3", {}, ["shape (batch, 4, 3)", "floats (batch, 3, 4)"]),
        (
            "B,5",
            "B",
            {"ending": "ReduceMax <axes = [1]> (values)"},
            ["float32", "integers (batch)"],
        ),
        ("B,5", "B,2", {}, ["first axis"]),
        ("B,5", "B,4", {"ending": "Log(values)"}, ["NaN for agent 0", "from 0 to 3"]),
        ("B,5", "B,4", {"dtype": "int64"}, ["x as tensor(int64)", "array of floats"]),
        ("B,5", "B,4", {"inputs": ", float[B,8] state"}, ["state as", "one array"]),
        ("B,5", "B,4", {"metadata": {"v2xgym": "{}"}}, ["Export the run folder again"]),
    ],
)
def test_a_model_that_does_not_fit_is_told_both_sides(v2xgym, takes, gives, options, words):
    save(takes, gives, **options)
    message = v2xgym(f"run {ECHO} --policy m.onnx", 2)
    assert all(word in message for word in ["m.onnx", *words]), message


def test_other_faults_of_a_model(v2xgym, monkeypatch):
    assert "no file m.onnx" in v2xgym("run echo --policy m.onnx", 2)
    Path("m.onnx").write_bytes(np.random.default_rng(0).bytes(100))
    assert "not an ONNX model" in v2xgym("run echo --policy m.onnx", 2)
    save("B,5", "B", **BEST)
    assert "action 3 for agent 0" in v2xgym("run echo --policy m.onnx", 2)
    assert "--scenario" in v2xgym("validate m.onnx", 2)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert "pip install onnx onnxruntime" in v2xgym("run echo --policy m.onnx", 2)


@pytest.mark.parametrize("encoder", ["mlp", "rnn", "gru+lstm"])
def test_an_exported_policy_gives_the_results_of_its_run_folder(v2xgym, encoder):
    # As many observations in a window as there are vehicles, which a joint model also takes.
    learner = f"{TINY} --learner encoder={encoder} --learner layers=2 --learner history=4"
    v2xgym(f"train sidelink --set observation=tracked --set episode_steps=80 {learner} --out run")
    assert v2xgym("export run run.onnx --json")["history"] == 4
    line = "run sidelink --episodes 5 --json --policy"
    folder, file = v2xgym(f"{line} run"), v2xgym(f"{line} run.onnx")
    assert (folder["settings"], folder["metrics"]) == (file["settings"], file["metrics"])
    assert "never overwritten" in v2xgym("export run run.onnx", 2)
    assert "ends in .onnx" in v2xgym("export run run.pt", 2)
    assert "trained on sidelink" in v2xgym("run echo --policy run.onnx", 2)


def test_an_export_leaves_out_the_settings_that_serve_only_training(v2xgym):
    v2xgym(f"train channel-allocation --agent dqn --set ideal_share=0.5 {TINY} --out run")
    v2xgym("export run run.onnx")
    for policy in ("run", "run.onnx"):
        result = v2xgym(f"run channel-allocation --set episode_steps=5 --json --policy {policy}")
        assert result["settings"]["ideal_share"] == 0
