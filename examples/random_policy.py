"""One episode under random actions, through Gymnasium's API."""

import v2xgym

with v2xgym.make("sidelink", episode_steps=200) as env:
    observation, info = env.reset(seed=1)
    env.action_space.seed(1)
    terminated = truncated = False
    while not (terminated or truncated):
        observation, reward, terminated, truncated, info = env.step(env.action_space.sample())

print(f"Packet reception ratio: {info['metrics']['prr']:.3f}")
