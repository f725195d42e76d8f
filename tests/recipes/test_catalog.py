import json

import pytest

from flowplan.project.errors import BadInput, Conflict, NotFound, Refused
from flowplan.recipes.models import schemas
from flowplan.recipes.workspace import find_workspace
from flowplan.recipes.writing import write_flow_file


def one(verb, more=""):
    return f"executables:\n  - {{verb: {verb}, exec: {{cmd: echo}}, {more}}}\n"


def refs(kitchen, **filters):
    return [recipe.ref for recipe in kitchen.catalog().find(**filters)]


def test_the_workspace_is_the_nearest_flow_yaml_or_else_the_checkout(kitchen, box):
    box.write("a/b/c/file", "")
    assert (kitchen.workspace("a/b/c").root, kitchen.workspace().source) == (box.root, "git")
    box.git("worktree", "add", "-q", "trees/other")
    box.write("flow.yaml", "")
    box.write("a/flow.yaml", "displayName: Inner")
    assert kitchen.workspace("a/b/c").root == box.root / "a"
    tree = kitchen.workspace("trees/other")
    assert tree.root == box.root / "trees/other" and tree.is_called("project")
    with pytest.raises(BadInput, match="git init"):
        find_workspace(box.outside)


def test_other_peoples_files_are_not_recipes(kitchen, box):
    box.git("worktree", "add", "-q", "tree")
    box.write("env/pyvenv.cfg", "")
    box.write("inner/flow.yaml", "")
    for name in ("tree/a", "env/a", "inner/a", "x/node_modules/a", "types.js", "old/a"):
        kitchen.flow(one("foreign"), f"{name}.flow")
    for name in (".execs/a.flow", "b.flow.yaml", "c/d.flow.yml"):
        kitchen.flow(one(name.strip(".")[0]), name)
    box.write("flow.yaml", "executables: {excluded: [old/]}")
    assert refs(kitchen) == ["b", "c", "e"]
    box.write("flow.yaml", "executables: {included: [//c, inner]}")
    assert refs(kitchen) == ["c", "foreign"]


def test_refs(kitchen, box):
    kitchen.flow(one("run", "name: app, aliases: [a], verbAliases: [start]"))
    kitchen.flow("namespace: go\ntags: [lang]\n" + one("lint"), "go.flow")
    catalog = kitchen.catalog()
    for ref in ("run app", "exec a", "start app", "run project/app", "app"):
        assert catalog.resolve(ref).ref == "run app"
    for ref in ("lint", "lint go:", "lint project/go:"):
        assert catalog.resolve(ref).ref == "lint go:"
    assert refs(kitchen, tag="lang") == refs(kitchen, namespace="go") == ["lint go:"]
    assert refs(kitchen, verb="exec") == refs(kitchen, text="APP") == ["run app"]
    with pytest.raises(NotFound, match="Did you mean `run app`"):
        catalog.resolve("run ap")
    with pytest.raises(NotFound, match="other workspaces"):
        catalog.resolve("run infra/app")
    kitchen.flow("namespace: js\n" + one("lint"), "js.flow")
    box.write("flow.yaml", "verbAliases: {}")
    with pytest.raises(BadInput, match="`lint go:` in go.flow or `lint js:`"):
        kitchen.catalog().resolve("lint")
    with pytest.raises(NotFound):
        kitchen.catalog().resolve("exec app")


def test_visibility(kitchen):
    kitchen.flow("visibility: internal\n" + one("inner"))
    kitchen.flow(one("off", "visibility: hidden"), "off.flow")
    assert refs(kitchen) == [] and kitchen.run("inner").code == 0
    with pytest.raises(Refused, match="hidden"):
        kitchen.run("off")


def test_a_broken_file_or_recipe_spoils_only_itself(kitchen):
    kitchen.flow("namespace: prod\n" + one("deploy") + one("reset")[13:], "prod.flow")
    kitchen.flow(one("good", "descripton: x") + "  - {verb: deploy, timeout: soon, exec: {cmd: x}}")
    with pytest.raises(BadInput, match="tasks.flow: deploy: timeout: 'soon' is not a duration"):
        kitchen.run("deploy")
    kitchen.flow("executables:\n  - verb: reset\n\texec: 1", "bad.flow")
    assert "bad.flow, line 3" in kitchen.catalog().problems[0]
    assert "Is it description?" in kitchen.run("good").log
    with pytest.raises(NotFound, match="bad.flow"):  # Not the other namespace's.
        kitchen.run("reset")


def test_files_as_people_save_them(kitchen, box):
    text = """\ufeff---
x-shared: &shared {cmd: 'echo "$V $W $X"'}
executables:
  - verb: show
    name: 2024
    description:
    params: [{envKey: X, text: false}]
    exec:
      <<: *shared
      args: [{flag: v, envKey: V, default: 1.10}, {flag: w, envKey: W, default: 007}]
"""
    box.write("a.flow", text.replace("\n", "\r\n"))
    assert kitchen.run("show 2024").out == "1.10 007 false\n"


def test_a_makefile_is_read_and_never_run(kitchen, box):
    box.write(
        "sub/Makefile",
        "X := $(shell touch ran)\nY ::= 1\ndefine BLOCK\nfake: x\nendef\n"
        "# Unit tests\n.PHONY: test-unit\ntest-unit: \\\n  docs\n\t@echo tested\n"
        "docs tests: ## Both\n\t@echo $@\n%.o: %.c\nflag: CFLAGS += -g\n"
        "# f:verb=ship f:name=it\n# f:args=flag:to:TO\nrelease:\n\t@echo to $$TO\nlint:\n",
    )
    kitchen.flow("imports: [sub/Makefile, gone.sh]\n" + one("lint"))
    catalog = kitchen.catalog()
    assert {recipe.ref: recipe.spec.description for recipe in catalog.find(tag="make")} == {
        "exec docs": "Both",
        "ship it": "",
        "test tests": "Both",
        "test unit": "Unit tests",
    }
    assert "gone.sh is not imported" in catalog.problems[0] and not box.exists("sub/ran")
    assert not catalog.resolve("lint").is_imported
    assert "tested\n" in kitchen.run("test-unit").out
    assert "to mars\n" in kitchen.run("ship it", "--to=mars").out


def test_package_scripts_compose_services_and_shell_scripts(kitchen, box):
    box.write("package.json", json.dumps({"scripts": {"dev": "x", "test:e2e": "y", "a;b": "z"}}))
    box.write("pnpm-lock.yaml", "")
    box.write("compose.yaml", "services: {web: {build: .}}")
    box.write(
        "bin/go.sh",
        "#!/bin/bash\n# f:verb=deploy f:name=app f:tags=a|b\n# f:params=text:x\\:y:P\n"
        '# <f|description>\n# Two\n# lines\n# <f|description>\necho "$P ${PWD##*/}"\n# f:name=late',
    )
    kitchen.flow("imports: [package.json, compose.yaml, bin/go.sh]")
    assert {recipe.ref: recipe.spec.exec.cmd for recipe in kitchen.catalog().find()} == {
        "install": "pnpm install",
        "start dev": "pnpm run dev",
        "test e2e": "pnpm run test:e2e",
        "exec a-b": "pnpm run 'a;b'",
        "start web": "docker compose up web",
        "build web": "docker compose build web",
        "start": "docker compose up",
        "stop": "docker compose down",
        "deploy app": "",
    }
    assert kitchen.catalog().find(tag="b")[0].spec.description == "Two\nlines"
    assert kitchen.run("deploy app").out == "x:y bin\n"


def test_only_a_valid_flow_file_inside_the_workspace_is_written(kitchen, box):
    workspace = kitchen.workspace()
    (box.root / "link").symlink_to(box.outside)
    (box.root / "readme.flow").symlink_to("README.md")
    for path, text, error in [
        ("../a.flow", one("a"), Refused),
        ("link/a.flow", one("a"), Refused),
        (".git/a.flow", one("a"), Refused),
        ("readme.flow", one("a"), BadInput),
        ("a\0.flow", one("a"), BadInput),
        ("a.sh", one("a"), BadInput),
        ("a.flow", "executables: [{verb: a}]", BadInput),
        ("a.flow", one("a") + one("a")[13:], BadInput),
    ]:
        with pytest.raises(error):
            write_flow_file(workspace, path, text, overwrite=True)
    assert write_flow_file(workspace, "x/a.flow", one("a")) == (box.root / "x/a.flow", [])
    with pytest.raises(Conflict):
        write_flow_file(workspace, "x/a.flow", one("b"))
    assert refs(kitchen) == ["a"]


def test_schemas_use_the_files_own_keys():
    assert "if" in schemas()["flowfile"]["$defs"]["Step"]["properties"]
    assert "envFiles" in schemas()["workspace"]["properties"]
