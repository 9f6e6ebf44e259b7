"""pyproject.toml names each package that the code imports, and no other."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent

# SQLAlchemy loads the driver that a URL names.
NOT_IMPORTED = {"psycopg"}
# The module is in one of the package's own dependencies.
PART_OF = {"pydantic-monty-client": "pydantic-monty"}


def imported_modules():
    for path in (ROOT / "command_agent").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_the_declared_packages_are_the_imported_ones():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [
        lines for name, lines in project["optional-dependencies"].items() if name not in ("dev", "benchmarks")
    ]
    lines = [line for lines in (project["dependencies"], *extras) for line in lines]
    declared = {canonicalize_name(Requirement(line).name) for line in lines} - {"command-agent"}
    owners = packages_distributions()
    modules = set(imported_modules()) - sys.stdlib_module_names - {"command_agent"}
    imported = {canonicalize_name(owners[module][0]) for module in modules}
    assert {PART_OF.get(name, name) for name in imported} == declared - NOT_IMPORTED
