from flowplan.knowledge.related import related, similar
from flowplan.project.layout import find_project
from tests.support.sandbox import Sandbox


def paths(found):
    return [one.path for one in found]


def test_sources_come_with_the_definitions_that_matched(box, project):
    box.write("shop/cart.py", "def add_item(): ...\n\ndef apply_discount(code): ...\n")
    box.write("shop/mail.py", "def send(): ...  # Mentions a discount.\n")
    box.write("shop/users.py", "def sign_in(): ...\n")
    box.write("docs/discounts.md", "Discount codes.\n")
    first, second = related(project, "Let discount codes expire")
    assert (first.path, first.line, second.path) == ("shop/cart.py", 3, "shop/mail.py")
    assert [one.name for one in first.definitions] == ["apply_discount"]
    assert paths(related(project, "Let discount codes expire", 1)) == ["shop/cart.py"]


def test_a_test_points_at_its_source(box, project):
    box.write("calc.py", "def f(): ...\n")
    box.write("other.py", "def g(): ...\n")
    box.write("tests/test_it.py", "import calc\n\ndef test_leap_years(): ...\n")
    assert paths(related(project, "Leap years are wrong")) == ["calc.py"]


def test_a_file_that_the_request_names_comes_first(box, project):
    box.write("a/retry.py", "x = 1\n")
    box.write("b/retry.py", "x = 1\n")
    assert paths(related(project, "Tidy b/retry.py."))[0] == "b/retry.py"


def test_only_this_branchs_past_commits_point_at_files(box, project):
    box.write("app/a.py", "x = 1\n")
    box.write("app/b.py", "x = 1\n")
    box.write("app/flow/.flowconfig", "")
    box.commit()
    box.git("switch", "-qc", "later")
    box.write("app/b.py", "x = 2\n")
    box.commit("Handle daylight saving")
    assert paths(related(project, "daylight saving again")) == ["app/b.py"]
    assert paths(related(find_project(box.root / "app"), "daylight saving")) == ["b.py"]
    box.git("switch", "-q", "main")
    assert related(project, "daylight saving again") == []


def test_any_request_will_do_even_before_the_first_commit(tmp_path):
    box = Sandbox(tmp_path, first_commit=False)
    box.write("a.py", "zebra = 1\n")
    project = find_project(box.root)
    for request in ("", "the of", '" * NEAR( \0 \ud800 __ 计', "x_" * 100_000):
        assert related(project, request) == []
    assert paths(related(project, "zebra " * 100_000)) == ["a.py"]


def test_each_changed_file_gets_code_like_it(box, project):
    route = "@router.get('/{0}')\ndef list_{0}(session):\n    return paginate(session)\n"
    job = "@queue.task(retries=3)\ndef {0}_nightly(): ...\n"
    for name in ("users", "teams", "orders"):
        box.write(f"routes/{name}.py", route.format(name))
    box.write("tests/test_routes.py", route.format("orders"))
    box.write("jobs/backup.py", job.format("backup"))
    changed = {"routes/orders.py": route.format("orders"), "jobs/mail.py": job.format("mail")}
    assert paths(similar(project, changed, 2)) == ["routes/teams.py", "jobs/backup.py"]
    assert similar(project, {"README.md": "router"}) == similar(project, {"a.py": ""}) == []
