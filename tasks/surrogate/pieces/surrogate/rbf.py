"""Interpolation by cubic radial basis functions with a linear tail, without uncertainty."""

import numpy as np
from scipy.spatial.distance import cdist


def surrogate(X, F, ctx):
    def basis(points):
        return np.column_stack([cdist(points, X) ** 3, np.ones(len(points)), points])

    top, n_tail = basis(X), ctx.n_var + 1
    system = np.vstack([top, np.hstack([top[:, len(X) :].T, np.zeros((n_tail, n_tail))])])
    # Least squares, since the system is singular while there are fewer points than variables.
    weights = np.linalg.lstsq(system, np.vstack([F, np.zeros((n_tail, ctx.n_obj))]))[0]

    def predict(points):
        return basis(points) @ weights, np.zeros((len(points), ctx.n_obj))

    return predict
