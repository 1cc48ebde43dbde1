"""Estimates and bootstrap intervals from tallies, which are [episodes, 2, columns].

Whole episodes are resampled, since the steps of one are not independent.
"""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

CONFIDENCE = 0.95
RESAMPLES = 2000
_DRAWS_AT_ONCE = 1 << 20
MIN_EPISODES = 5
"""Fewer give no interval: even their whole range would be too narrow."""


class Estimate(NamedTuple):
    """For each column, its value and interval. NaN stands for what the data cannot tell."""

    value: Array
    low: Array
    high: Array


def estimate(tallies: Array, minus: Array | None = None, seed: int = 0) -> Estimate:
    """The pooled metrics or, with `minus` from the same seeds, their paired difference."""
    episodes = len(tallies)
    generator = np.random.default_rng(seed)

    def statistic(counts: NDArray[Any]) -> Array:
        return _pool(tallies, counts) - (0 if minus is None else _pool(minus, counts))

    value = statistic(np.ones((1, episodes)))[0]
    low, high = np.full((2, len(value)), np.nan)
    known = ~np.isnan(value) & ((tallies[:, 1] > 0).sum(axis=0) >= MIN_EPISODES)
    if known.any():
        blocks = math.ceil(RESAMPLES * episodes / _DRAWS_AT_ONCE)
        sizes = map(len, np.array_split(np.arange(RESAMPLES), blocks))
        samples = np.vstack([statistic(_resample(generator, size, episodes)) for size in sizes])
        tail = _tail(episodes)
        low[known], high[known] = np.nanquantile(samples[:, known], [tail, 1 - tail], axis=0)
    return Estimate(value, low, high)


def _resample(generator: np.random.Generator, samples: int, episodes: int) -> Array:
    """How often each episode is drawn in each sample."""
    draws = generator.integers(episodes, size=(samples, episodes))
    draws += episodes * np.arange(samples)[:, None]
    return np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape).astype(float)


def _tail(episodes: int) -> float:
    """Plain percentiles are too narrow for few episodes; these are as wide as Student's t."""
    z, freedom = NormalDist().inv_cdf((1 + CONFIDENCE) / 2), episodes - 1
    t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    return NormalDist().cdf(-t * math.sqrt(episodes / freedom))


def _pool(tallies: Array, counts: NDArray[Any]) -> Array:
    sums, weights = counts @ tallies[:, 0], counts @ tallies[:, 1]
    ratios: Array = sums / np.where(weights > 0, weights, np.nan)
    return ratios
