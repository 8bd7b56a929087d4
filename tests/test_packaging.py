"""The distribution's name and its dependencies."""

import re
import tomllib

import pytest
from packaging.requirements import Requirement


@pytest.fixture
def project(root):
    return tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["project"]


@pytest.fixture
def required(project):
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    return {one.name: one.specifier for group in groups for one in map(Requirement, group)}


def test_nothing_asks_for_the_other_project_called_balance(root, project, required):
    assert (project["name"], list(project["scripts"])) == ("game-balance", ["balance"])
    assert "balance" not in required
    old_name = re.compile(r"""(?<![-\w])balance\[|version\(["']balance|version\(name\).*["']balance["']""")
    paths = [*(root / "balance").rglob("*.py"), *(root / "docs").glob("*.md"), root / "README.md"]
    assert [path.name for path in paths if old_name.search(path.read_text(encoding="utf-8"))] == []


def test_every_dependency_has_a_lower_bound_above_the_releases_known_to_fail(required):
    assert [name for name, bounds in required.items() if ">=" not in str(bounds)] == ["game-balance"]
    failing = {"xarray": "2025.7.1", "salib": "1.5.1", "torch": "2.7.1", "minigrid": "3.0.0"}
    assert [name for name, release in failing.items() if release in required[name]] == []
