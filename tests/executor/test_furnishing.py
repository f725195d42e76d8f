"""What is found and copied, with plain files standing in for packages."""

import os
import shutil
import subprocess
import sys

import pytest

from flowplan.executor.furnishing import (
    drop_stale_bytecode,
    environment,
    find_ignored,
    furnish,
    install_commands,
    keep_installed,
    layer,
)
from flowplan.project.layout import Project
from flowplan.project.settings import Settings


def write(top, files):
    for name, text in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)


def git(folder, *args):
    identity = ["-c", "user.name=T", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *identity, *args], cwd=folder, text=True)


def contents(top):
    """Everything of the user's, to show that none of it changed."""
    found = {}
    for folder, inner, files in os.walk(top):
        inner[:] = [name for name in inner if name not in (".git", ".flowplan")]
        for path in (os.path.join(folder, name) for name in (*inner, *files)):
            if not os.path.isdir(path) or os.path.islink(path):
                status = os.lstat(path)
                found[path] = (status.st_size, status.st_mtime_ns, status.st_nlink)
    return found


class Site:
    """A checkout, and one run's worktrees in it."""

    def __init__(self, top, committed):
        self.top = top
        write(top, committed)
        git(top, "init", "-q")
        git(top, "add", ".")
        git(top, "commit", "-qm", "Start")
        write(top, {".flowplan/.gitignore": "*\n"})
        self.new_run()

    def new_run(self):
        self.layer = self.top / ".flowplan" / f"layer-{os.urandom(4).hex()}"

    def found(self, below="", **settings):
        project = Project(self.top / below, self.top, self.top / ".git")
        return find_ignored(project, Settings(**settings))

    def worktree(self, **settings):
        path = self.top / ".flowplan/worktrees" / os.urandom(4).hex()
        git(self.top, "worktree", "add", "-q", "--detach", path)
        self.furnish(path, **settings)
        return path

    def furnish(self, worktree, **settings):
        furnish(self.top, worktree, self.found(**settings), self.layer)

    def keep(self, worktree):
        return keep_installed(self.top, worktree, self.found(), self.layer)

    def shell(self, worktree, command):
        drop_stale_bytecode(worktree)
        variables = os.environ | environment(self.top, worktree, worktree)
        done = subprocess.run(
            command, shell=True, cwd=worktree, env=variables, text=True, capture_output=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()


@pytest.fixture(autouse=True)
def no_active_venv(monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    folders = os.environ["PATH"].split(os.pathsep)
    plain = [folder for folder in folders if not os.path.exists(f"{folder}/../pyvenv.cfg")]
    monkeypatch.setenv("PATH", os.pathsep.join(plain))


@pytest.fixture
def site(tmp_path):
    ignore = ".env\nnode_modules/\ncerts/\nbuild/\n*.bin\n_version.py\n__pycache__/\n"
    site = Site(tmp_path.resolve() / "it's é", {".gitignore": ignore, "data/README": ""})
    write(site.top, {".env": "A=1\n", **package("a", "1")})
    return site


def package(name, version):
    folder = f"node_modules/{name}"
    return {f"{folder}/package.json": version, f"{folder}/v{version}.js": "", f"{folder}/i.js": "x"}


def install(tree, name, version):
    shutil.rmtree(tree / "node_modules" / name, ignore_errors=True)
    write(tree, package(name, version) | {"node_modules/.package-lock.json": name + version})


def installed(tree):
    return sorted(f"{js.parent.name}/{js.stem}" for js in tree.glob("node_modules/*/v*.js"))


def test_finds_env_files_and_packages_throughout_a_monorepo(site):
    wanted = ["apps/web/.env.local", "apps/web/.venv/pyvenv.cfg", "libs/ui/node_modules/b/i.js"]
    unwanted = [".env.example", ".envoy.yaml", "venv/notes.txt", "node_modules/a/.env", "x.bin"]
    ours = [".claude/worktrees/x/.env", "apps/web/.flowplan/x/node_modules/a/i.js"]
    write(site.top, dict.fromkeys(wanted + unwanted + ours, ""))
    assert site.found("apps/web") == [
        ".env",
        "apps/web/.env.local",
        "apps/web/.venv",
        "libs/ui/node_modules",
        "node_modules",
    ]


def test_links_add_only_what_git_does_not_bring(site):
    write(site.top, dict.fromkeys(["certs/a", "build/x/a", "build/y", "data/a.bin", "b.bin"], ""))
    links = ("certs", "certs/a", "build/x", "data", "*.bin", "missing", ".gitignore")
    extra = set(site.found(worktree_links=links)) - set(site.found())
    assert extra == {"certs", "build/x", "data/a.bin", "b.bin"}


def test_what_an_editable_install_generated_comes_too_but_may_be_rebuilt(site):
    write(site.top, {"app/__init__.py": "", "app/_version.py": "1", "build/__editable__.app/a": ""})
    worktree = site.worktree()
    assert (worktree / "build/__editable__.app/a").exists()
    assert (worktree / "app/_version.py").read_text() == "1"
    write(worktree, {"app/_version.py": "2"})
    site.furnish(worktree)
    assert (worktree / "app/_version.py").read_text() == "2"


def test_no_write_in_a_worktree_reaches_the_user_or_git(site):
    write(site.top, {"certs/key": "mine"})
    before = contents(site.top)
    worktree = site.worktree(worktree_links=("certs",))
    site.shell(worktree, "for f in .env certs/key node_modules/a/i.js; do echo more >> $f; done")
    assert contents(site.top) == before
    assert git(worktree, "status", "--porcelain") == ""


def test_env_files_are_restored_without_following_a_link(site, tmp_path):
    worktree = site.worktree()
    write(tmp_path, {"other": "untouched"})
    (worktree / ".env").unlink()
    (worktree / ".env").symlink_to(tmp_path / "other")
    site.furnish(worktree)
    assert (worktree / ".env").read_text() == "A=1\n"
    assert (tmp_path / "other").read_text() == "untouched"


def test_a_path_that_the_worktree_tracks_is_left_alone(site):
    worktree = site.worktree()
    write(worktree, {".env": "from the trunk"})
    git(worktree, "add", "-f", ".env")
    site.furnish(worktree)
    assert (worktree / ".env").read_text() == "from the trunk"


def test_in_place_nothing_is_touched(site):
    before = contents(site.top)
    site.furnish(site.top)
    assert not site.keep(site.top)
    assert contents(site.top) == before


def test_symlinks_lead_to_the_worktree_or_to_the_same_place_outside(site, tmp_path):
    (site.top / "node_modules/absolute").symlink_to(site.top / "data")
    (site.top / "node_modules/outside").symlink_to("../../library")
    worktree = site.worktree()
    assert (worktree / "node_modules/absolute").resolve() == worktree / "data"
    assert (worktree / "node_modules/outside").resolve() == tmp_path.resolve() / "library"


def test_a_symlinked_node_modules_is_copied(site, tmp_path):
    (site.top / "node_modules").rename(tmp_path / "elsewhere")
    (site.top / "node_modules").symlink_to(tmp_path / "elsewhere")
    worktree = site.worktree()
    install(worktree, "a", "2")
    assert (installed(site.top), installed(worktree)) == (["a/v1"], ["a/v2"])


def test_furnishing_again_copies_nothing_and_keeps_the_phases_installs(site):
    worktree = site.worktree()
    install(worktree, "b", "1")
    before = contents(worktree / "node_modules")
    site.furnish(worktree)
    assert contents(worktree / "node_modules") == before


def test_caches_and_an_identical_reinstall_are_not_installs(site):
    worktree = site.worktree()
    write(worktree, {"node_modules/.cache/x": ""})
    assert not site.keep(worktree)
    install(worktree, "a", "1")
    assert not site.keep(worktree)
    assert not site.layer.exists()


@pytest.mark.parametrize("takes_in_first", [True, False])
def test_when_two_phases_upgrade_one_package_the_later_stays_whole(site, takes_in_first):
    first, second = site.worktree(), site.worktree()
    install(first, "a", "2")
    install(first, "b", "1")
    install(second, "a", "3")
    assert site.keep(first)
    if takes_in_first:
        site.furnish(second)
    assert site.keep(second)
    site.furnish(first)
    for worktree in (first, second, site.worktree()):
        assert installed(worktree) == ["a/v3", "b/v1"]
        assert not site.keep(worktree)


def test_a_reinstall_does_not_undo_another_phases_upgrade(site):
    first, second = site.worktree(), site.worktree()
    install(first, "a", "2")
    install(second, "a", "1")
    site.keep(first)
    site.furnish(second)
    assert installed(second) == ["a/v2"]


def test_packages_in_a_new_folder_reach_later_phases(site):
    shutil.rmtree(site.top / "node_modules")
    first, second = site.worktree(), site.worktree()
    install(first, "a", "1")
    install(second, "b", "1")
    assert site.keep(first) and site.keep(second)
    assert installed(site.worktree()) == ["a/v1", "b/v1"]
    assert not (site.top / "node_modules").exists()


def test_a_kept_worktree_gets_what_the_user_installed_since(site):
    worktree = site.worktree()
    install(site.top, "b", "1")
    site.furnish(worktree)
    assert installed(worktree) == ["a/v1", "b/v1"]


def test_another_runs_installs_do_not_linger(site):
    worktree = site.worktree()
    install(worktree, "b", "1")
    site.keep(worktree)
    site.new_run()
    site.furnish(worktree)
    assert installed(worktree) == ["a/v1"]


def test_a_deleted_folder_is_put_back_and_is_no_uninstall(site):
    worktree = site.worktree()
    shutil.rmtree(worktree / "node_modules")
    assert not site.keep(worktree)
    site.furnish(worktree)
    assert installed(worktree) == ["a/v1"]


@pytest.mark.parametrize("files_placed", range(3))
def test_an_interrupted_furnishing_is_completed(site, monkeypatch, files_placed):
    first, second = site.worktree(), site.worktree()
    install(first, "b", "1")
    site.keep(first)
    steps = iter([layer.place] * files_placed)
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(layer, "place", lambda *args: next(steps)(*args))
        site.furnish(second)
    site.furnish(second)
    assert sorted(os.listdir(second / "node_modules/b")) == ["i.js", "package.json", "v1.js"]
    assert not site.keep(second)


def test_inherited_search_paths_are_aimed_at_the_worktree(site, monkeypatch):
    worktree = site.worktree()
    monkeypatch.setenv("PYTHONPATH", f"{site.top}/src:{site.top}-other:lib")
    monkeypatch.setenv("NODE_PATH", str(site.top))
    monkeypatch.setenv("PATH", f"{site.top}/data:{os.environ['PATH']}")
    variables = environment(site.top, worktree, worktree / "data")
    assert variables["PYTHONPATH"] == f"{worktree}/src:{site.top}-other:lib"
    assert variables["NODE_PATH"] == str(worktree)
    assert variables["PATH"].startswith(f"{worktree}/node_modules/.bin:{worktree}/data:")
    assert f"{site.top}/data" not in variables["PATH"].split(":")


def test_an_edit_of_the_same_size_in_the_same_second_is_seen(site):
    write(site.top, {"code.py": "print(1)"})
    subprocess.run([sys.executable, "-m", "py_compile", site.top / "code.py"], check=True)
    second = int((site.top / "code.py").stat().st_mtime)
    os.utime(next(site.top.glob("__pycache__/*.pyc")), (second, second + 0.1))
    write(site.top, {"code.py": "print(2)"})
    os.utime(site.top / "code.py", (second, second + 0.2))
    assert site.shell(site.top, f"'{sys.executable}' -c 'import code'") == "2"


@pytest.mark.parametrize(
    ("present", "changed", "commands"),
    [
        ("package.json", "src/a.js", []),
        ("", "package.json", ["npm install"]),
        ("", "package.json package-lock.json", ["npm install"]),
        ("yarn.lock", "package.json", ["yarn install"]),
        ("pnpm-lock.yaml", "libs/a/package.json libs/b/package.json", ["pnpm install"]),
        ("", "web/package.json go.sum", ["go mod download", "(cd web && npm install)"]),
        ("setup.py", "pyproject.toml", ["pip install -e ."]),
        ("", "pyproject.toml", []),
        ("uv.lock", "pyproject.toml", ["uv sync"]),
        ("", "poetry.lock", ["poetry install"]),
        ("", "requirements/dev.txt", ["pip install -r requirements/dev.txt"]),
        ("Cargo.lock", "crates/a/Cargo.toml", ["cargo fetch"]),
        ("", "Gemfile", ["bundle install"]),
        ("", "tests/fixtures/package.json", []),
    ],
)
def test_install_commands(tmp_path, present, changed, commands):
    write(tmp_path, dict.fromkeys(f".git/HEAD {present} {changed}".split(), ""))
    assert install_commands(tmp_path, changed.split()) == commands


def test_the_lock_file_may_lie_above_the_project(tmp_path):
    write(tmp_path, dict.fromkeys([".git/HEAD", "yarn.lock", "web/package.json"], ""))
    changed = ["package.json", "deleted/package.json"]
    assert install_commands(tmp_path / "web", changed) == ["(cd .. && yarn install)"]
