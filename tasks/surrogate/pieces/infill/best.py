"""Trust the model: evaluate the best members of the last population."""


def infill(X, F, S, ctx):
    return X
