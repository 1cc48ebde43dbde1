"""Stable-Baselines3's PPO on a scenario, with no adapter. Needs `pip install stable-baselines3`."""

from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

import v2xgym

with Monitor(v2xgym.make("echo", episode_steps=50)) as env:
    model = PPO("MlpPolicy", env, n_steps=128, gamma=0, learning_rate=0.01, seed=0, device="cpu")
    mean, _ = evaluate_policy(model.learn(640), env, n_eval_episodes=3)

print(f"Return: {mean:.1f} of a possible 50")
