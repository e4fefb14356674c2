"""Imports go one way. import-linter checks the layers, and this the modules within them."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import aits_jax


def test_no_modules_import_each_other_even_inside_functions():
    graph = grimp.build_graph("aits_jax", exclude_type_checking_imports=True, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert "aits_jax.compat.conversion" in imports["aits_jax.compat.results"]  # in a function
    TopologicalSorter(imports).prepare()  # a circle raises, and is named


def test_no_stage_calls_a_public_verb():
    """Only front ends may, and the methods of a result, which act for its user."""
    verbs = {
        name: f"aits_jax.{module}"
        for name, module in aits_jax._MODULE_OF.items()
        if name.islower() and not (module.startswith(("data.", "compute.")) or "read_" in name)
    }
    assert {"fit", "find_period", "classify", "periodogram", "harmonic_fit"} <= verbs.keys()
    root, uses = Path(aits_jax.__file__).parent, []
    for path in root.glob("*/*.py"):
        module = f"aits_jax.{path.parent.name}.{path.stem}"
        if path.parent.name in ("cli", "reports") or module == "aits_jax.compat.reticulate":
            continue
        tree = ast.parse(path.read_text())
        reachable = {name for name, home in verbs.items() if home == module} | {
            alias.asname or alias.name
            for node in ast.walk(tree)
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
            if alias.name in verbs and node.module in ("aits_jax", verbs[alias.name])
        }
        for part in tree.body:
            if isinstance(part, ast.ClassDef) and part.name in aits_jax._MODULE_OF:
                continue
            names = [node for node in ast.walk(part) if isinstance(node, ast.Name)]
            local = {node.id for node in names if isinstance(node.ctx, ast.Store)}
            local |= {node.arg for node in ast.walk(part) if isinstance(node, ast.arg)}
            uses += [f"{module}: {node.id}" for node in names if node.id in reachable - local]
    assert not uses
