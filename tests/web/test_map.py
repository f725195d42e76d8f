import re

from flowplan.knowledge import atlas, parsed

ROUTES = """from fastapi import FastAPI
from store.rows import find
app = FastAPI()

@app.get("/users/<b>")
def users(): return find()
"""


def shop(box):
    box.write("web/users.py", ROUTES)
    box.write("store/rows.py", "def find(): pass\n")


def test_the_map_links_what_the_project_does_to_its_code(box, client):
    assert "There is no code here yet" in client.get("/map").text
    shop(box)
    for address in ("/map", "/map?kind=route", "/map?in=web", "/map?module=web"):
        html = client.get(address).text
        assert re.search(r'href="/code/web/users.py#L\d".*/users/&lt;b&gt;', html)
    for query in ("in=nowhere", "kind=page", "module=..", "kind=route&area=x"):
        assert client.get(f"/map?{query}").status_code == 404


def test_the_structure_leads_to_modules_and_their_neighbours(box, client):
    shop(box)
    html = client.get("/map?view=structure").text
    assert html.count('class="graph-edge') == 1 and 'href="/map?module=store"' in html
    needs, _, users = client.get("/map?module=store").text.partition("Used by")
    assert "module=web" in users and "module=web" not in needs
    assert "rows.py" in client.get("/map?view=structure&in=store").text


def test_a_cold_map_is_read_in_steps(box, client, monkeypatch):
    monkeypatch.setattr(parsed, "_STEP_BYTES", 40)
    for number in range(6):
        box.write(f"m{number}.py", f"def f{number}(): pass\n")
    assert "0 of 6 files read" in client.get("/map").text
    steps = [client.get("/map/progress").json() for _ in range(2)]
    assert [(step["done"], step["ready"]) for step in steps] == [(2, False), (4, True)]
    assert "6 source files" in client.get("/map").text


def test_a_sketch_gives_up_the_weakest_arrow_of_a_cycle():
    imports = {"a": {"b": 5}, "b": {"c": 4}, "c": {"a": 1}}
    rows = [{"name": name, "imports": found} for name, found in imports.items()]
    assert atlas.sketch(rows).arrows == [("a", "b"), ("b", "c")]


def test_capabilities_that_stand_alone_are_gathered_by_folder():
    paths = ["shop/orders/urls.py"] * 4 + [f"shop/admin/{name}/page.py" for name in "abc"]
    found = [{"kind": "page", "name": "/", "path": path} for path in [*paths, "a.py", "x/b.py"]]
    sizes = [(area.title, len(area.members)) for area in atlas.areas(found)]
    assert sizes == [("Orders", 4), ("Admin", 3), ("Others", 2)]
