"""What `pip install .` gives, and the examples in the docs."""

import ast
import importlib.metadata
import re
import shutil
from pathlib import Path

import pytest

import twiddle
from support import COMMAND, ROOT, python, run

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


def python_examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [
        page
        for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
        if python_examples(page)
    ],
    ids=lambda page: page.name,
)
def test_the_examples_in_the_docs_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    result = python("\n".join(python_examples(page)))
    assert result.returncode == 0, result.stderr
