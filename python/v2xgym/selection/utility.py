"""What each network is worth to a vehicle. Every function is batched over leading dimensions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from v2xgym.selection.judgements import Floats

NETWORKS = ("lte", "wlan1", "wlan2", "5g")
ATTRIBUTES = ("bandwidth", "delay", "jitter", "loss", "bit_errors", "cost")
LEAST_SIGNAL_DBM = -90

# What a weak signal or a crowd adds to each attribute, at worst.
_PENALTY = np.array([0, 40, 20, 5, 2, 0])
# For each class: the slopes and midpoints of the curves of bandwidth (Mbit/s), delay and jitter.
_SLOPE = np.array([(250, -0.1, -0.185), (3, -0.1, -0.175), *[(10, -0.03, -0.05)] * 2])
_MIDPOINT = np.array([(0.048, 75, 65), (2, 112.5, 55), *[(0.564, 375, 80)] * 2])
# Where loss, bit errors and cost are worth nothing.
_WORTHLESS = np.array([30, 15, 50])
_BENEFIT = np.array([1, -1, -1, -1, -1, -1])
_TINY = 1e-300


@dataclass(frozen=True)
class Situation:
    """Vehicles and the networks around them, as in the `candidates` and `decided` measurements."""

    vehicle: NDArray[np.int64]
    """-1 where a group has nobody to decide for."""
    traffic_class: NDArray[np.int64]
    network: NDArray[np.int64]
    """The one that it is on."""
    signal_dbm: Floats
    """[..., network], like the next two."""
    others: Floats
    """Users, without this vehicle."""
    capacity: Floats
    attributes: Floats
    """[..., network, attribute]"""

    @classmethod
    def read(cls, rows: Floats) -> Self:
        vehicle, traffic_class, network = np.moveaxis(rows[..., :3].astype(np.int64), -1, 0)
        each = rows[..., 3:].reshape(*rows.shape[:-1], len(NETWORKS), 3 + len(ATTRIBUTES))
        return cls(
            vehicle, traffic_class, network, each[..., 0], each[..., 1], each[..., 2], each[..., 3:]
        )

    @property
    def in_range(self) -> NDArray[np.bool_]:
        return self.signal_dbm >= LEAST_SIGNAL_DBM

    @property
    def usable(self) -> NDArray[np.bool_]:
        """In range, and with room for this vehicle."""
        return self.in_range & (self.others < self.capacity)

    @property
    def room(self) -> Floats:
        """The share of each network's capacity that would be left with this vehicle on it."""
        return np.maximum(0, 1 - (self.others + 1) / self.capacity)


@dataclass(frozen=True)
class Utility:
    """Calling it gives the utility of each network, from 0 to 1, as [..., network]."""

    weights: Floats
    """The subjective ones, as [class, attribute]."""
    signal_weight: float
    subjective_share: float
    qos_share: float

    @classmethod
    def of(cls, settings: Mapping[str, float | str], weights: Floats) -> Self:
        names = ("signal_weight", "subjective_share", "qos_share")
        return cls(weights, *(float(settings[name]) for name in names))

    def __call__(self, situation: Situation) -> Floats:
        matrix = self.corrected(situation)
        weights = self.subjective_share * self.weights[situation.traffic_class]
        weights += (1 - self.subjective_share) * entropy_weights(matrix)
        qos = np.einsum("...na,...a->...n", satisfaction(matrix, situation.traffic_class), weights)
        utility = self.qos_share * qos + (1 - self.qos_share) * closeness(matrix, weights)
        return np.where(situation.usable, utility, 0)

    def corrected(self, situation: Situation) -> Floats:
        """The attributes, made worse by a weak signal and by a crowd."""
        signal = _logistic(0.15 * (situation.signal_dbm + 80))
        quality = self.signal_weight * signal + (1 - self.signal_weight) * situation.room
        matrix: Floats = situation.attributes + (1 - quality)[..., None] * _PENALTY
        matrix[..., 0] *= quality
        return matrix

    def score(self, situation: Situation, attributes: Floats) -> Floats:
        """The plain AHP score of these attributes, which the baselines use; 0 if unusable."""
        values = satisfaction(attributes, situation.traffic_class)
        score = np.einsum("...na,...a->...n", values, self.weights[situation.traffic_class])
        return np.where(situation.usable, score, 0)


def satisfaction(attributes: Floats, traffic_class: NDArray[np.int64]) -> Floats:
    """How well each attribute serves the class, from 0 to 1."""
    slope, midpoint = _SLOPE[traffic_class, None], _MIDPOINT[traffic_class, None]
    curves = _logistic(slope * (attributes[..., :3] - midpoint))
    return np.concatenate([curves, np.maximum(0, 1 - attributes[..., 3:] / _WORTHLESS)], axis=-1)


def entropy_weights(matrix: Floats) -> Floats:
    """More weight for attributes in which the networks differ more; equal if none differs."""
    shares = matrix + _TINY
    shares /= shares.sum(axis=-2, keepdims=True)
    entropy = -(shares * np.log(shares)).sum(axis=-2) / np.log(matrix.shape[-2])
    diversity = np.maximum(1 - entropy, 1e-12)
    weights: Floats = diversity / diversity.sum(axis=-1, keepdims=True)
    return weights


def closeness(matrix: Floats, weights: Floats) -> Floats:
    """TOPSIS: 1 for a network that is best in everything, 0 for the worst, 1/2 if all are equal."""
    norms = np.sqrt(np.einsum("...na,...na->...a", matrix, matrix))
    merit = matrix * (_BENEFIT * weights / (norms + _TINY))[..., None, :]
    to_best = _length(merit - merit.max(axis=-2, keepdims=True)) + _TINY
    to_worst = _length(merit - merit.min(axis=-2, keepdims=True)) + _TINY
    return to_worst / (to_best + to_worst)


def _length(vectors: Floats) -> Floats:
    length: Floats = np.sqrt(np.einsum("...a,...a->...", vectors, vectors))
    return length


def _logistic(x: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * x)  # unlike 1 / (1 + exp(-x)), it never overflows
