"""Imports go one way. import-linter checks the layers, and this the modules within them."""

from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_even_inside_functions():
    graph = grimp.build_graph("aits_jax", exclude_type_checking_imports=True, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert "aits_jax.compat.conversion" in imports["aits_jax.compat.results"]  # in a function
    TopologicalSorter(imports).prepare()  # a circle raises, and is named
