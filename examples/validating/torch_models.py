"""Plain torch: a model for each link and one for all, which learn by REINFORCE.

As a script it writes torch_per_agent.onnx, torch_joint.onnx and each one's weights as safetensors.
"""

import torch
from safetensors.torch import save_file
from to_onnx import save_onnx
from torch import nn

import v2xgym

LINKS, SIZE, ACTIONS = 3, 6, 3


def per_agent():
    """From [batch, size] to a value for each action, [batch, actions]."""
    return nn.Sequential(nn.Linear(SIZE, 32), nn.Tanh(), nn.Linear(32, ACTIONS))


def joint():
    """From [batch, links, size] to [batch, links, actions]."""
    layers = nn.Linear(LINKS * SIZE, 32), nn.Tanh(), nn.Linear(32, LINKS * ACTIONS)
    return nn.Sequential(nn.Flatten(), *layers, nn.Unflatten(1, (LINKS, ACTIONS)))


def train(model):
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    with v2xgym.make_vec("channel-allocation", num_envs=64, episode_steps=20) as envs:
        observations, _ = envs.reset(seed=1000)
        for _ in range(300):
            choice = torch.distributions.Categorical(logits=model(torch.from_numpy(observations)))
            actions = choice.sample()
            observations, rewards, *_ = envs.step(actions.numpy())
            advantages = torch.from_numpy(rewards - rewards.mean())
            optimiser.zero_grad()
            (-advantages * choice.log_prob(actions).sum(dim=1)).mean().backward()
            optimiser.step()
    return model


if __name__ == "__main__":
    torch.manual_seed(0)
    for build, row in [(per_agent, [SIZE]), (joint, [LINKS, SIZE])]:
        model = train(build())
        save_file(model.state_dict(), f"torch_{build.__name__}.safetensors")
        save_onnx(model, torch.zeros(1, *row), f"torch_{build.__name__}.onnx")
