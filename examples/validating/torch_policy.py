"""A model of torch_models.py as a callable, with no ONNX: `torch_policy:model`."""

from safetensors.torch import load_file
from torch_models import per_agent

model = per_agent()
model.load_state_dict(load_file("torch_per_agent.safetensors"))
