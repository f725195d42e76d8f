"""`flowplan map` as it is shown."""

import re

from flowplan.documents import record
from flowplan.knowledge.map_mermaid import map_mermaid
from flowplan.knowledge.map_report import report
from flowplan.knowledge.map_text import map_text
from tests.support.sandbox import phase, plan_text


def route(path):
    return f"@app.get({path!r})\ndef view(): ...\n"


def test_the_command(box):
    box.write("web/app.py", "import store.db\n" + route("/a"))
    box.write("store/db.py", "import web.app\nclass Db: ...")
    box.write("examples/demo.py", route("/demo"))
    assert re.search(r"Routes \(1\)\n  GET /a +web/app.py:2 +view\n", box.run("map"))
    assert "GET /demo" in box.run("map", "examples")
    built = box.json("map", "--structure", "--mermaid")
    assert [one["imports"] for one in built["modules"]] == [{"web": 1}, {"store": 1}]
    assert built["cycles"] == [["store", "web"]]
    assert "n0 --> n1" in built["mermaid"]
    assert "Imported by\n  web/app.py" in box.run("map", "db.py", cwd=box.root / "store")
    assert "not on the map" in box.json("map", "..", code=4)["error"]


def test_a_project_without_code(project):
    for structure in (False, True):
        found = report(project, structure=structure)
        assert "no code" in map_text(found)
        assert map_mermaid(found).startswith("flowchart")


def test_delivered_features_point_at_their_plans_and_code(box, project):
    box.write("shop/pay.py", "")
    plan = plan_text(phase(1, "Pay", more="Files: shop/pay.py, gone.py"))
    box.write("flow/archive/plan_pay_v1.md", plan)
    for feature, kinds in {
        "pay": ["delivered"],
        "a": ["delivered", "undone"],
        "b": ["started"],
    }.items():
        for kind in kinds:
            record.note(project, feature, kind, feature, plan=1)
    for scope in ("", "shop"):
        [one] = report(project, scope)["capabilities"]
        assert (one["name"], one["path"]) == ("pay", "flow/archive/plan_pay_v1.md")
        assert one["files"] == ("shop/pay.py",)


def test_names_stay_text_in_mermaid(box, project):
    box.write('end"]; click.py', route('/"]-->x<img src=x>`%%{init}'))
    for structure in (False, True):
        labels = re.sub(r"#\d+;|<br>", "", map_mermaid(report(project, structure=structure)))
        for line in labels.splitlines()[1:]:
            assert re.fullmatch(r' +(\w+ --> )?\w+(\["[\w .,:/-]*"\])?', line)


def test_a_large_project_stays_readable(box, project):
    for at in range(150):
        imports = "".join(f"import m{(at + step) % 150}.a\n" for step in range(1, 6))
        box.write(f"m{at}/a.py", imports + route(f"/{at}"))
    first = report(project)
    assert len(map_text(first).splitlines()) < 30
    assert map_text(first, everything=True).count("GET") == 150
    assert len(map_mermaid(first).splitlines()) < 20
    drawing = map_mermaid(report(project, structure=True))
    assert len(drawing.splitlines()) < 100
    assert "Not drawn: 120 boxes" in drawing
