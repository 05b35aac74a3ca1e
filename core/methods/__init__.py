"""The search methods: what each is, and its arithmetic. Their graphs are in `graph`."""

from . import eoh, partevo, sample, stable
from .method import Method

METHODS: dict[str, Method] = {
    method.name: method
    for method in (stable.STABLE, *stable.ABLATIONS, eoh.EOH, partevo.PARTEVO, sample.SAMPLE)
}
