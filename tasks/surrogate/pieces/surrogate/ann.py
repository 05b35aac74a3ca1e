"""A neural network with one hidden layer for all objectives, without uncertainty."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

UNITS = 20
STEPS = 100
WEIGHT_DECAY = 0.01


def surrogate(X, F, ctx):
    mean, scale = F.mean(axis=0), np.maximum(F.std(axis=0), 1e-12)
    network = MLPRegressor(
        hidden_layer_sizes=(UNITS,),
        activation="tanh",
        solver="lbfgs",
        alpha=WEIGHT_DECAY,
        max_iter=STEPS,
        random_state=ctx.rng.integers(2**31),
    )
    targets = (F - mean) / scale
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(2 * X - 1, targets if ctx.n_obj > 1 else targets[:, 0])

    def predict(points):
        values = np.reshape(network.predict(2 * points - 1), (len(points), ctx.n_obj))
        return mean + scale * values, np.zeros_like(values)

    return predict
