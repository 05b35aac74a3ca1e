"""The search methods: what each is, and its arithmetic. Their graphs are in `graph`."""

from .eoh import EOH
from .greedy import GREEDY
from .method import Method
from .partevo import PARTEVO
from .plus import STABLE_PLUS
from .sample import SAMPLE
from .stable import ABLATIONS, STABLE

METHODS: dict[str, Method] = {
    method.name: method
    for method in (STABLE, STABLE_PLUS, *ABLATIONS, EOH, PARTEVO, GREEDY, SAMPLE)
}
