"""Scores, in percent."""

from typing import NamedTuple

import numpy as np


class Metrics(NamedTuple):
    """Over all the shapes, or all their vertices pooled. The last three are unweighted means over classes."""

    accuracy: float
    balanced_accuracy: float  # over the classes that occur
    f1: float  # over those that occur or are predicted
    specificity: float


def metrics_of(truth: np.ndarray, predicted: np.ndarray) -> Metrics:
    """Compare two arrays of labels or class names."""
    classes, codes = np.unique(np.concatenate([truth, predicted]), return_inverse=True)
    n, (truth, predicted) = len(truth), codes.reshape(2, -1)
    occurs, claimed, hits = (
        np.bincount(labels, minlength=len(classes)) for labels in (truth, predicted, truth[truth == predicted])
    )
    recall = hits[occurs > 0] / occurs[occurs > 0]
    false_alarms = (claimed - hits) / np.maximum(n - occurs, 1)
    shares = hits.sum() / n, recall.mean(), (2 * hits / (occurs + claimed)).mean(), 1 - false_alarms.mean()
    return Metrics(*(100 * float(share) for share in shares))
