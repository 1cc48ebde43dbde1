"""One episode of any ns3-gym program: python ns3_gym_program.py PROGRAM [ARGUMENT ...]"""

import sys

import v2xgym

if len(sys.argv) < 2:
    sys.exit(__doc__)

with v2xgym.attach(command=sys.argv[1:]) as env:
    observation, info = env.reset(seed=7)
    total, terminated, truncated = 0.0, False, False
    while not (terminated or truncated):
        observation, reward, terminated, truncated, info = env.step(env.action_space.sample())
        total += reward

print(f"Return: {total:g}")
