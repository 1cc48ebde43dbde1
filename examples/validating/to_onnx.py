"""What the examples here share: writing a torch module as an ONNX file."""

import warnings

import torch


class GreedyActions(torch.nn.Module):
    """A Stable-Baselines3 actor-critic policy, without its sampling and its further outputs."""

    def __init__(self, policy):
        super().__init__()
        self.policy = policy

    def forward(self, observations):
        return self.policy(observations, deterministic=True)[0]


def save_onnx(module, example, path):
    """The tracing exporter needs no package but onnx, and warns that it is the older one."""
    batch = {"input_names": ["observations"], "dynamic_axes": {"observations": {0: "batch"}}}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module.eval(), (example,), path, dynamo=False, **batch)
    print(f"Wrote {path}")
