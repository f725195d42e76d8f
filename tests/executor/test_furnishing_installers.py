"""Real virtualenvs, pip and npm, on packages made here."""

import json
import os
import shutil
import subprocess
import venv
import zipfile
from pathlib import Path

import pip
import pytest

from tests.executor.test_furnishing import Site, contents, git, no_active_venv, write  # noqa: F401

FINDER = """
import sys
from importlib.util import spec_from_file_location

class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return spec_from_file_location(name, {path!r}) if name == "flat" else None

sys.meta_path.append(Finder)
"""
PIP = "python -m pip -q --isolated --disable-pip-version-check --no-cache-dir"
SHOW = """python -c "
import importlib.metadata as m, importlib.util as u
print(*sorted(f'{d.name}{d.version}' for d in m.distributions()))
print(*(n for n in ('old', 'gone', 'new') if u.find_spec(n)))
" """


def wheel(folder, name, version, code=None):
    info = f"{name}-{version}.dist-info"
    code = code or {
        f"{name}/__init__.py": f"def main(): print('{name} {version}')",
        f"{name}/only_in_{version}.py": "",
    }
    files = code | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
        f"{info}/RECORD": "",
    }
    path = folder / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for member, text in files.items():
            archive.writestr(member, text)
    return path


def make_venv(path, tools):
    """Borrows this interpreter's pip, which is much quicker than installing one."""
    venv.create(path, symlinks=True)
    packages = next(path.glob("lib/*/site-packages"))
    write(packages, {"pip.pth": f"{tools}\n"})
    return packages


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    (folder / "pip").symlink_to(Path(pip.__file__).parent)
    return folder


@pytest.fixture(scope="module")
def python_checkout(tmp_path_factory, tools):
    top = tmp_path_factory.mktemp("python").resolve() / "First Last" / "it's é"
    sources = {"src/app/__init__.py": "def main(): print('user')", "flat.py": "print('user')"}
    site = Site(top, {".gitignore": "__pycache__/\n", **sources})
    packages = make_venv(top / ".venv", tools)
    finder = FINDER.format(path=str(top / "flat.py"))
    write(packages, {"__editable___f.py": finder, "__editable__.f.pth": "import __editable___f"})
    editable = wheel(tools, "app", 1, {"app.pth": f"{top}/src\n"})
    wheels = [editable, wheel(tools, "old", 1), wheel(tools, "gone", 1)]
    install = [*PIP.split()[1:], "install", "--no-index", *wheels]
    subprocess.run([top / ".venv/bin/python", *install], check=True)
    return site


@pytest.fixture
def python(python_checkout):
    python_checkout.new_run()
    before = contents(python_checkout.top)
    yield python_checkout
    assert contents(python_checkout.top) == before


def edited(worktree):
    sources = {"src/app/__init__.py": "def main(): print('work')", "flat.py": "print('work')"}
    write(worktree, sources)
    return worktree


def test_editable_installs_lead_to_the_worktree(python):
    worktree = python.worktree()
    assert git(worktree, "status", "--porcelain") == ""
    commands = "app; .venv/bin/app; python -I -c 'import flat'; . .venv/bin/activate; app"
    assert python.shell(edited(worktree), commands).split() == ["work"] * 4
    assert not python.keep(worktree)


def test_in_place_runs_use_the_checkouts_venv(python):
    assert python.shell(python.top, 'app; echo "$VIRTUAL_ENV"') == f"user\n{python.top}/.venv"


def test_later_phases_get_the_union_of_pips_changes(python, tmp_path):
    first, second = python.worktree(), python.worktree()
    python.shell(first, f"{PIP} install {wheel(tmp_path, 'new', 1)} {wheel(tmp_path, 'old', 2)}")
    python.shell(second, f"{PIP} uninstall -y gone && {PIP} install {wheel(tmp_path, 'old', 3)}")
    assert python.keep(first) and python.keep(second)
    python.furnish(first)
    later = python.worktree()
    for worktree in (first, second, later):
        assert python.shell(worktree, SHOW) == "app1 new1 old3\nold new"
        assert [path.name for path in worktree.glob(".venv/**/old/only*.py")] == ["only_in_3.py"]
    shutil.rmtree(first)
    assert python.shell(later, "new; old") == "new 1\nold 3"


def test_a_venv_that_a_phase_made_works_in_later_worktrees(tmp_path, tools):
    site = Site(tmp_path.resolve() / "project", {"README": ""})
    first = site.worktree()
    make_venv(first / ".venv", tools)
    site.shell(first, f"{PIP} install {wheel(tmp_path, 'new', 1)}")
    assert site.keep(first)
    shutil.rmtree(first)
    later = site.worktree()
    assert site.shell(later, "new") == "new 1"
    assert git(later, "status", "--porcelain") == ""


def test_an_active_venv_outside_the_checkout(python, tmp_path, monkeypatch):
    outer = tmp_path.resolve() / "outer"
    shutil.copytree(python.top / ".venv", outer, symlinks=True)
    monkeypatch.setenv("VIRTUAL_ENV", str(outer))
    monkeypatch.setenv("PATH", f"{outer}/bin:{os.environ['PATH']}")
    before = contents(outer)
    first = edited(python.worktree())
    assert python.shell(first, "app; python -I -c 'import flat'; old") == "work\nwork\nold 1"
    assert python.shell(first, "command -v python") == f"{first}/.flowplan/venv/bin/python"
    python.shell(first, f"{PIP} install {wheel(tmp_path, 'old', 2)}")
    assert python.keep(first)
    assert python.shell(python.worktree(), "old") == "old 2"
    assert contents(outer) == before


def test_an_unrelated_active_venv_yields_to_the_projects(python, tmp_path, tools, monkeypatch):
    make_venv(tmp_path / "outer", tools)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "outer"))
    assert python.shell(edited(python.worktree()), "app") == "work"


def npm_package(name, **more):
    return json.dumps({"name": name, "version": "1.0.0", "bin": {name: "index.js"}, **more})


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_an_npm_workspace(tmp_path, monkeypatch):
    for option in ("offline=true", "audit=false", "update_notifier=false", f"cache={tmp_path}/c"):
        monkeypatch.setenv(*f"npm_config_{option}".split("=", 1))
    script = "#!/usr/bin/env node\nconsole.log('{}')"
    for name in ("gone", "new"):
        files = {"package.json": npm_package(name), "index.js": script.format(name)}
        write(tmp_path / name / "package", files)
        shutil.make_archive(tmp_path / name, "gztar", tmp_path / name, "package")
    manifest = {"workspaces": ["libs/*"], "dependencies": {"gone": f"file:{tmp_path}/gone.tar.gz"}}
    files = {
        ".gitignore": "node_modules/\n",
        "package.json": json.dumps(manifest),
        "libs/ui/package.json": npm_package("ui"),
        "libs/ui/index.js": script.format("user"),
    }
    write(tmp_path / "it's é", files)
    (tmp_path / "it's é/libs/ui/index.js").chmod(0o755)
    site = Site(tmp_path.resolve() / "it's é", {})
    site.shell(site.top, "npm install")
    before = contents(site.top)

    first, second = site.worktree(), site.worktree()
    write(first, {"libs/ui/index.js": script.format("work")})
    assert site.shell(first, "ui; node -e 'require(\"ui\")'") == "work\nwork"
    site.shell(first, f"npm install {tmp_path}/new.tar.gz")
    site.shell(second, "npm uninstall gone")
    assert site.keep(first) and site.keep(second)

    later = site.worktree()
    assert site.shell(later, "new; ui") == "new\nuser"
    assert sorted(os.listdir(later / "node_modules/.bin")) == ["new", "ui"]
    assert not (later / "node_modules/gone").exists()
    assert contents(site.top) == before
