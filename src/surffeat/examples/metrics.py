"""Scores, in percent."""

from typing import Any, NamedTuple

import numpy as np


class Metrics(NamedTuple):
    """Over all the shapes, or all their vertices pooled. The last three are unweighted means over classes."""

    accuracy: float
    balanced_accuracy: float  # over the classes that occur
    f1: float  # over those that occur or are predicted
    specificity: float


class Overlap(NamedTuple):
    """Between the truth and the predictions of one class."""

    iou: float
    dice: float


def metrics_of(truth: np.ndarray, predicted: np.ndarray) -> Metrics:
    """Compare two arrays of labels or class names."""
    n, (_, occurs, claimed, hits) = len(truth), _counts(truth, predicted)
    recall = hits[occurs > 0] / occurs[occurs > 0]
    false_alarms = (claimed - hits) / np.maximum(n - occurs, 1)
    shares = hits.sum() / n, recall.mean(), (2 * hits / (occurs + claimed)).mean(), 1 - false_alarms.mean()
    return Metrics(*(100 * float(share) for share in shares))


def overlaps_of(truth: np.ndarray, predicted: np.ndarray) -> dict[Any, Overlap]:
    """For each class that occurs or is predicted."""
    counts = zip(*(column.tolist() for column in _counts(truth, predicted)), strict=True)
    return {
        label: Overlap(100 * hits / (occurs + claimed - hits), 200 * hits / (occurs + claimed))
        for label, occurs, claimed, hits in counts
    }


def _counts(truth: np.ndarray, predicted: np.ndarray) -> list[np.ndarray]:
    """The classes, and how often each occurs, is predicted, and is rightly predicted."""
    classes, codes = np.unique(np.concatenate([truth, predicted]), return_inverse=True)
    truth, predicted = codes.reshape(2, -1)
    return [classes, *(np.bincount(of, minlength=len(classes)) for of in (truth, predicted, truth[truth == predicted]))]
