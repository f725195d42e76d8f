import pytest

from flowplan.project import setting_rows
from flowplan.project.setting_keys import KEYS

SECRET = "ghp_" + "a1B2c3D4e5F6" * 3


def rows(project):
    return {row.key: row for group in setting_rows.groups(project).values() for row in group}


def test_every_setting_is_shown_with_where_it_comes_from(box, project, client):
    assert sorted(rows(project)) == sorted(KEYS)
    for key, value, scope in (
        ("pr", "true", "shared"),
        ("max_parallel", "2", "local"),
        ("learn_ignore", "vendor, <b>", "shared"),
    ):
        assert client.post(f"/settings/{key}", data={"value": value, "scope": scope}).is_success
    said = client.post("/settings/max_parallel", data={"value": "8", "scope": "shared"}).text
    assert "your own max_parallel still wins" in said
    assert {k: (r.value, r.origin) for k, r in rows(project).items() if r.origin != "default"} == {
        "commit": ("true", "implied"),
        "push": ("true", "implied"),
        "pr": ("true", "shared"),
        "max_parallel": ("2", "local"),
        "learn_ignore": ("vendor, <b>", "shared"),
    }
    assert "vendor, &lt;b&gt;" in client.get("/settings").text
    client.post("/settings/max_parallel/unset", data={"scope": "local"})
    assert box.json("config")["max_parallel"] == 8


@pytest.mark.parametrize(
    ("key", "value", "why"),
    [
        ("max_parallel", "lots", "a number from 1 to 500"),
        ("max_paralel", "3", "Did you mean max_parallel?"),
        ("commands.test", "", "whole value"),
        ("commands.test", "TOKEN=[masked] make check", "whole value"),
        ("commands.lint", f"TOKEN={SECRET} make", "credential"),
    ],
)
def test_a_bad_or_masked_value_is_never_written(box, client, key, value, why):
    box.settings(commands_test=f"TOKEN={SECRET} make test")
    before = box.read("flow/.flowconfig")
    answer = client.post(f"/settings/{key}", data={"value": value, "scope": "shared"})
    assert answer.status_code == 400 and why in answer.json()["error"]
    assert box.read("flow/.flowconfig") == before
    page = client.get("/settings").text
    assert "TOKEN=[masked] make test" in page and SECRET not in page + answer.text
