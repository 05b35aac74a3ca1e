"""Search methods and OpenEvolve, ranked at an equal budget of tokens."""
