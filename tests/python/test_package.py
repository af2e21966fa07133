"""What `pip install .` gives."""

import ast
import importlib.metadata
from pathlib import Path

import twiddle
from support import COMMAND, python, run

INSTALLED = Path(twiddle.__file__).parent


def test_there_is_one_version():
    assert twiddle.__version__ == importlib.metadata.version("twiddle")
    assert run(COMMAND, "--version").stdout == f"twiddle {twiddle.__version__}\n"


def test_importing_needs_only_numpy():
    modules = python("import sys, twiddle; print(*sys.modules)").stdout.split()
    assert "numpy" in modules
    assert not {"jax", "scipy", "torch"} & set(modules)


def test_the_installed_stub_lists_what_the_extension_has():
    def public(names):
        return {name for name in names if not name.startswith("_")}

    def declared(node):
        return {n.name: n for n in node.body if isinstance(n, ast.FunctionDef | ast.ClassDef)}

    assert (INSTALLED / "py.typed").exists()
    stub = declared(ast.parse((INSTALLED / "_core.pyi").read_text()))
    assert public(stub) == public(vars(twiddle._core))
    for name, node in stub.items():
        if isinstance(node, ast.ClassDef):
            assert public(declared(node)) == public(vars(getattr(twiddle._core, name)))
