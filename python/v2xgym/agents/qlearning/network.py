"""The Q-network: an encoder of the latest observations, and a head."""

import contextlib
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from v2xgym.agents.policy import Actions, Observations
from v2xgym.agents.qlearning.config import Config

_RECURRENT = {"rnn": nn.RNN, "gru": nn.GRU, "lstm": nn.LSTM}


@contextlib.contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Torch's default is a thread a core. Those spin, and crawl if anything else needs a core."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class QNetwork(nn.Module):
    def __init__(self, config: Config, observation_size: int, actions: int) -> None:
        super().__init__()
        self.config, self.observation_size, self.actions = config, observation_size, actions
        width = config.width
        self.recurrent, self.dense = nn.ModuleList(), nn.Sequential()
        if config.encoder == "mlp":
            for inputs in [config.history * observation_size] + [width] * (config.layers - 1):
                self.dense.extend([nn.Linear(inputs, width), nn.ReLU()])
        else:
            kinds = config.encoder.split("+")
            self.recurrent.append(_RECURRENT[kinds[0]](observation_size, width, batch_first=True))
            for _ in range(config.layers - 1):
                self.recurrent.append(_RECURRENT[kinds[-1]](width, width, batch_first=True))
        if config.dense:
            self.dense.extend([nn.Linear(width, width), nn.ReLU(), nn.LayerNorm(width)])
        # A dueling head's first output is V, and the others are A.
        self.head = nn.Linear(width, actions + (config.head != "plain"))

    def forward(self, windows: Tensor) -> Tensor:
        """From [batch, history, size] to [batch, actions]. Recurrent layers start from zero."""
        for layer in self.recurrent:
            windows = layer(windows)[0]
        features = windows[:, -1] if self.recurrent else windows.flatten(1)
        outputs: Tensor = self.head(self.dense(features))
        if self.config.head == "plain":
            return outputs
        value, advantages = outputs[:, :1], outputs[:, 1:]
        if self.config.head == "dueling":
            value = value - advantages.mean(dim=1, keepdim=True)
        return value + advantages

    def best_actions(self, windows: Observations) -> Actions:
        """From [worlds, agents, history, size] to [worlds, agents]."""
        with torch.inference_mode(), torch_threads(self.config.threads):
            values = self(torch.from_numpy(windows).flatten(0, 1))
        best: Actions = values.numpy().argmax(axis=1).reshape(windows.shape[:2])
        return best
