"""The model of sb3_joint.py as a callable, with no ONNX: `sb3_policy:choose`."""

from stable_baselines3 import PPO

model = PPO.load("sb3_joint.zip", device="cpu")


def choose(observations):
    return model.predict(observations, deterministic=True)[0]
