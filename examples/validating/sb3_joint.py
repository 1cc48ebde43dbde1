"""Stable-Baselines3, one model for all links. Writes sb3_joint.zip and sb3_joint.onnx."""

import torch
from stable_baselines3 import PPO
from to_onnx import GreedyActions, save_onnx

import v2xgym

with v2xgym.make("channel-allocation", episode_steps=100) as env:
    model = PPO("MlpPolicy", env, n_steps=128, gamma=0, learning_rate=0.005, seed=0, device="cpu")
    model.learn(1024).save("sb3_joint")

# From [batch, links, size] to integers [batch, links].
example = torch.zeros(1, *env.observation_space.shape)
save_onnx(GreedyActions(model.policy), example, "sb3_joint.onnx")
