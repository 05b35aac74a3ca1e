"""Support vector regression with a Gaussian kernel for each objective, without uncertainty."""

import numpy as np
from sklearn.svm import SVR

PENALTY = 10.0
TUBE = 0.01


def surrogate(X, F, ctx):
    mean, scale = F.mean(axis=0), np.maximum(F.std(axis=0), 1e-12)
    models = [SVR(C=PENALTY, epsilon=TUBE).fit(X, column) for column in ((F - mean) / scale).T]

    def predict(points):
        values = np.column_stack([model.predict(points) for model in models])
        return mean + scale * values, np.zeros_like(values)

    return predict
