"""A policy for density.toml: each vehicle keeps one resource, whatever it observes."""

import numpy as np


def keep(observations):
    return 7 * np.arange(len(observations)) % 200
