"""A full quadratic response surface, fitted by ridge regression, without uncertainty."""

import numpy as np

RIDGE = 1e-3


def surrogate(X, F, ctx):
    left, right = np.triu_indices(ctx.n_var + 1)

    def terms(points):
        linear = np.column_stack([np.ones(len(points)), 2 * points - 1])
        return linear[:, left] * linear[:, right]

    # The dual form: there are usually fewer points than terms.
    known, mean = terms(X), F.mean(axis=0)
    weights = known.T @ np.linalg.solve(known @ known.T + RIDGE * np.eye(len(X)), F - mean)

    def predict(points):
        return mean + terms(points) @ weights, np.zeros((len(points), ctx.n_obj))

    return predict
