"""Adam on torch's fused kernel.

`torch.optim.Adam` takes over a second to build, as it imports the compiler, and keeps its state
outside the module's. Here that state is buffers, so a checkpoint is one flat set of tensors.
"""

import torch
from torch import Tensor, nn
from torch.optim.adam import adam


class Adam(nn.Module):
    def __init__(self, parameters: list[nn.Parameter]) -> None:
        super().__init__()
        self._weights: list[Tensor] = list(parameters)
        self._state = {
            "mean": [torch.zeros_like(weight) for weight in parameters],
            "square": [torch.zeros_like(weight) for weight in parameters],
            "count": [weight.new_zeros(()) for weight in parameters],
        }
        for name, tensors in self._state.items():
            for index, tensor in enumerate(tensors):
                self.register_buffer(f"{name}_{index}", tensor)

    def descend(self, losses: Tensor, learning_rate: float) -> None:
        """One step on the sum of `losses`."""
        found = torch.autograd.grad(losses.sum(), self._weights, materialize_grads=True)
        gradients = [gradient.contiguous() for gradient in found]
        with torch.no_grad():
            adam(
                self._weights,
                gradients,
                self._state["mean"],
                self._state["square"],
                max_exp_avg_sqs=[],
                state_steps=self._state["count"],
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=learning_rate,
                weight_decay=0,
                eps=1e-8,
                maximize=False,
            )
