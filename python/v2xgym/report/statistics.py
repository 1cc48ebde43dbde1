"""Estimates and bootstrap intervals from tallies, which are [episodes, 2, columns].

Whole episodes are resampled, since the steps of one are not independent.
"""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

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


def ratios(tallies: Array) -> Array:
    """From [..., 2, columns] to the metrics [..., columns]; NaN where nothing was counted."""
    sums, weights = tallies[..., 0, :], tallies[..., 1, :]
    found: Array = sums / np.where(weights > 0, weights, np.nan)
    return found


def estimate(tallies: Array, minus: Array | None = None, seed: int = 0) -> Estimate:
    """The pooled metrics or, with `minus` from the same seeds, their paired difference."""

    def statistic(counts: Array) -> Array:
        return pool(tallies, counts) - (0 if minus is None else pool(minus, counts))

    return bootstrap(statistic, len(tallies), (tallies[:, 1] > 0).sum(axis=0), seed)


def pool(tallies: Array, counts: Array) -> Array:
    """The metrics [samples, columns], with each episode counted as [samples, episodes] says."""
    return ratios(np.stack([counts @ tallies[:, 0], counts @ tallies[:, 1]], axis=1))


def bootstrap(
    statistic: Callable[[Array], Array],
    episodes: int,
    counted: NDArray[np.int64] | None = None,
    seed: int = 0,
) -> Estimate:
    """Any statistic [samples, columns] of `counts` as `pool` takes them.

    `counted` says for each column how many episodes bear on it; by default, all do.
    """
    generator = np.random.default_rng(seed)
    value = statistic(np.ones((1, episodes)))[0]
    low, high = np.full((2, len(value)), np.nan)
    known = ~np.isnan(value) & ((episodes if counted is None else counted) >= MIN_EPISODES)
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
