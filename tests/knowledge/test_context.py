import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowplan.documents.plan import Phase
from flowplan.documents.plan_parser import parse_plan
from flowplan.executor import briefs
from flowplan.executor.run import Run
from flowplan.git.diffs import FileDiff
from flowplan.knowledge import context
from flowplan.knowledge.module_notes import Notebook, file_note, note_path
from flowplan.knowledge.plan_imports import import_warnings
from flowplan.ladder import proofs, pull_review, review, stages
from tests.support.sandbox import PATIENCE, phase, plan_text

TOKEN = "ghp_" + "aB3dE6gH9j" * 3 + "kL2mN5"


@pytest.fixture(autouse=True)
def patient(monkeypatch, box):
    monkeypatch.setenv(context.PATIENCE, str(PATIENCE))
    box.env[context.PATIENCE] = str(PATIENCE)


@pytest.fixture
def shop(box, project):
    box.write("shop/cart.py", "def invoice_total(lines):\n    return sum(lines)\n")
    box.write("web/views.py", "from shop.cart import invoice_total\n")
    box.write("mail/send.py", "def deliver_parcel(address, courier):\n    return courier\n")
    box.commit()
    for name, module in Notebook(project).modules.items():
        file_note(project, module, f"- All about {name}.")


def test_discovery_gets_the_related_code_and_marks_a_stale_note(box, project, shop):
    box.write("shop/cart.py", box.read("shop/cart.py") + "TAX = 1\n")
    box.write("spec.md", "Round the invoice total.")
    prompt = stages.discovery(proofs.standing(project, "x"), "@spec.md", can_ask=False).prompt
    assert "- shop/cart.py (invoice_total:1)" in prompt and "mail" not in prompt
    assert f"{note_path('shop')} (STALE" in prompt and "> - All about shop." in prompt


def test_a_brief_gets_the_notes_of_its_own_modules(box, shop):
    box.write(note_path("shop"), box.read(note_path("shop")) + f"Use cents. {TOKEN}\n")
    box.settings(learn_auto=False)
    box.plan(*two_phases("`shop/tax.py`", "`shop/cart.py`", "Phase 1"))
    box.agent("touch shop/tax.py")
    box.run("execute-plan", "--yes")
    prompt = box.prompt(1)
    assert prompt.index("Use cents.") < prompt.index("All about shop.")
    assert "All about web" not in prompt and "STALE" not in prompt and TOKEN not in prompt
    assert "STALE" in box.prompt(2)  # Phase 1 has changed the module, though not yet here.


def test_a_phase_without_files_goes_by_its_words(project, shop):
    assert "All about mail." in context.for_brief(project, [], "Choose the parcel's courier")


def test_without_notes_a_brief_asks_nothing(project, monkeypatch):
    monkeypatch.setattr(context, "ask", lambda *_, **__: pytest.fail("asked"))
    assert briefs._context(Run(project, "demo"), Phase("1", "Tax", files=("a.py",))) == ""


def test_review_gets_patterns_similar_code_and_importers(box, project, shop):
    box.write("flow/resources/patterns_z.md", "# Logging\nLog in JSON.\n")
    box.write("flow/resources/patterns_a.md", "# Parcels\nA courier is never None.\n")
    box.write("flow/resources/link.md", "").unlink()
    (box.outside / "private.md").write_text("The courier's home address.")
    (box.root / "flow/resources/link.md").symlink_to(box.outside / "private.md")
    box.write("shop/cart.py", box.read("shop/cart.py") + box.read("mail/send.py"))
    prompt = review.assign(project, review.choose(project, None, None), 60_000).prompt
    assert prompt.index("A courier is never None.") < prompt.index("Log in JSON.")
    assert "- mail/send.py (deliver_parcel:1)" in prompt and "home address" not in prompt
    assert "- shop/cart.py is imported by web/views.py" in prompt


def test_only_this_repositorys_pull_requests_get_its_context(box, project):
    box.git("remote", "add", "origin", "git@example.com:Acme/shop.git")
    assert pull_review._is_ours(project, "https://example.com/acme/shop/pull/3")
    assert not pull_review._is_ours(project, "https://example.com/other/shop/pull/3")


def test_a_slow_or_broken_source_answers_nothing(box, project, shop, monkeypatch):
    box.write("flow/.flowconfig", "commit: maybe\n")
    assert context.for_brief(project, ["shop/cart.py"], "") == ""
    assert "commit" in (project.state / "context-error.log").read_text()
    monkeypatch.setenv(context.PATIENCE, "0")
    assert context.for_discovery(project, "invoice total") == ""


def test_a_large_project_adds_at_most_4_kb(box, project):
    folders = [f"{'département_' * 6}{number}" for number in range(24)]
    paths = [f"{folder}/invoice_{number}.py" for folder in folders for number in range(10)]
    box.write("core.py", "RATE = 1\n")
    for path in paths:
        box.write(path, f"import core\n\ndef round_invoice_{'total_' * 9}(): ...\n")
    for name, module in Notebook(project).modules.items():
        file_note(project, module, "".join(f"- 請求書 invoice {at}\n" for at in range(300)))
        box.write(note_path(name), box.read(note_path(name)) + "Ours, 請求書.\n" * 500)
        box.write(f"flow/resources/{name}_x.md", "Round each invoice. 請求書\n" * 500)
    changed = [FileDiff(path, added=[(1, "round_invoice_total")]) for path in paths[:100]]
    texts = [
        context.for_discovery(project, "round the invoice total"),
        context.for_brief(project, paths, ""),
        context.for_review(project, [FileDiff("core.py"), *changed]),
    ]
    sizes = [len(text.encode()) for text in texts]
    print(sizes)
    assert all(3_000 < size <= context.BUDGET for size in sizes)
    assert all(words in texts[2] for words in ("patterns", "Similar", "core.py is imported"))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.lists(st.tuples(st.integers(1, 900), st.integers(1, 30))), max_size=5))
def test_nothing_exceeds_the_budget(shapes):
    sections = {
        f"Heading {at}": ["\n".join(["語" * width] * height) for width, height in entries]
        for at, entries in enumerate(shapes)
    }
    assert len(context.fit(sections).encode()) <= context.BUDGET


def two_phases(first, second, needs="None"):
    parts = [(1, first, "None"), (2, second, needs)]
    return [
        phase(key, "Do", needs=need).replace("\n", f"\n**Files**: {files}\n", 1)
        for key, files, need in parts
    ]


def test_check_and_the_approval_warn_of_an_import_between_parallel_phases(box, shop):
    path = box.plan(*two_phases("`shop/`", "`./web/views.py`, `web/new.py`"))
    (problem,) = box.json("check", str(path))["problems"]
    assert problem["severity"] == "warning"
    assert "Phase 2's web/views.py imports phase 1's shop/cart.py" in problem["message"]
    assert problem["message"] in box.run("execute-plan", "--dry-run")


@pytest.mark.parametrize(
    "phases",
    [
        two_phases("`shop/cart.py`", "`web/views.py`", "Phase 1"),
        two_phases("`web/views.py`", "`shop/cart.py`", "Phase 1"),
        two_phases("`shop/cart.py`", "`mail/send.py`"),
        two_phases("`shop/cart.py`", "`web/views.py`, `shop/cart.py`"),
    ],
)
def test_no_noise(project, shop, phases):
    assert import_warnings(project, parse_plan(plan_text(*phases))) == []
