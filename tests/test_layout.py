"""The rules of the source's layout, which docs/architecture.md states."""

import ast
import tomllib
from collections import Counter, defaultdict
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = [
    "cli", "api", "reports", "graph", "nodes", "models", "prompts", "checkpoints", "evaluation",
    "tasks", "sandbox", "core",
]  # fmt: skip
MODULES = {
    path.relative_to(ROOT): ast.parse(path.read_bytes())
    for layer in LAYERS
    for path in (ROOT / layer).rglob("*.py")
    if "pieces" not in path.parts
}


def imported_layers(path, tree):
    package = ".".join(["stable_aad", *path.parent.parts])
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.split(".")[1] for name in names if name.startswith("stable_aad."))


def test_imports_run_down_the_layers_and_never_back():
    edges = {(path, to) for path, tree in MODULES.items() for to in imported_layers(path, tree)}
    assert (Path("graph/stable.py"), "nodes") in edges
    assert not {(p, to) for p, to in edges if LAYERS.index(to) < LAYERS.index(p.parts[0])}


def test_no_folder_has_more_than_16_modules():
    assert max(Counter(path.parent for path in MODULES).values()) <= 16


def test_no_class_name_has_two_meanings():
    homes = defaultdict(list)
    for path, tree in MODULES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(str(path))
    assert not {name: paths for name, paths in homes.items() if len(paths) > 1}


def test_every_folder_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert set(listed) == {".".join(["stable_aad", *path.parent.parts]) for path in MODULES}
