"""K-means on the rows of a similarity matrix."""

from collections.abc import Sequence

import numpy as np

Matrix = Sequence[Sequence[float]]

DECIMALS = 6
"""Rows that agree this far are one point: K-means cannot tell much closer ones apart."""

STARTS = 4


def cluster(matrix: Matrix, k: int, seed: int) -> list[int]:
    """Each row's cluster, numbered by first appearance. Equal rows are never split."""
    if k <= 1 or len(matrix) == 0:
        return [0] * len(matrix)
    points, labels, counts = np.unique(
        np.round(matrix, DECIMALS), axis=0, return_inverse=True, return_counts=True
    )
    if k < len(points):
        labels = _kmeans(points, counts, k, seed)[labels]
    numbers: dict[int, int] = {}
    return [numbers.setdefault(label, len(numbers)) for label in labels.tolist()]


def best_k(matrix: Matrix, most: int, seed: int) -> int:
    """The k from 2 to `most` with the best silhouette; 1 if nothing can be split."""
    distinct = len(np.unique(np.round(matrix, DECIMALS), axis=0))
    choices = range(2, min(most, distinct) + 1)
    if len(choices) <= 1:
        return max(choices, default=1)
    return max(choices, key=lambda k: _silhouette(matrix, cluster(matrix, k, seed)))


def _kmeans(points: np.ndarray, weights: np.ndarray, k: int, seed: int) -> np.ndarray:
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    means = KMeans(k, random_state=seed % 2**32).set_params(n_init=STARTS)
    # While candidates keep the cores busy, waiting for a second thread costs more than the work.
    with threadpool_limits(1, "openmp"):
        return means.fit_predict(points, sample_weight=weights)


def _silhouette(matrix: Matrix, labels: list[int]) -> float:
    from sklearn.metrics import silhouette_score

    if len(set(labels)) == len(labels):
        return 0.0
    # Rounded, so that a tie goes to the smaller k on every machine.
    return round(float(silhouette_score(matrix, labels)), DECIMALS)
