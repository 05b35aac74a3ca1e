"""Kriging with a constant mean and, for each objective, the likeliest Gaussian kernel."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.spatial.distance import cdist

THETAS = np.geomspace(0.02, 5.0, 9)
NUGGET = 1e-8


def surrogate(X, F, ctx):
    squared = cdist(X, X, "sqeuclidean")
    fits = [fit(np.exp(-theta * squared), F) for theta in THETAS]
    choices = np.argmin([model["loss"] for model in fits], axis=0)

    def predict(points):
        squared = cdist(points, X, "sqeuclidean")
        means, deviations = np.empty((2, len(points), ctx.n_obj))
        for j, choice in enumerate(choices):
            model = fits[choice]
            links = np.exp(-THETAS[choice] * squared) @ model["whiten"].T
            means[:, j] = model["mean"][j] + links @ model["residuals"][:, j]
            unexplained = np.maximum(1 - (links**2).sum(axis=1), 0)
            deviations[:, j] = np.sqrt(model["variance"][j] * unexplained)
        return means, deviations

    return predict


def fit(correlation, F):
    """All objectives under one kernel. The loss is the negative log-likelihood, up to constants."""
    identity = np.eye(len(F))
    root = cholesky(correlation + NUGGET * identity, lower=True)
    whiten = solve_triangular(root, identity, lower=True)
    ones = whiten.sum(axis=1)
    mean = ones @ whiten @ F / (ones @ ones)
    residuals = whiten @ (F - mean)
    variance = np.maximum((residuals**2).mean(axis=0), 1e-300)
    loss = len(F) * np.log(variance) + 2 * np.log(root.diagonal()).sum()
    return dict(whiten=whiten, mean=mean, residuals=residuals, variance=variance, loss=loss)
