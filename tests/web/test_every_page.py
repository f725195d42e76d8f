"""One project with markup in all that people and agents write, as the real browser shows it."""

import time

from flowplan.board import editing
from flowplan.board.store import Store
from flowplan.debug import sessions
from flowplan.debug.events import Event
from flowplan.debug.timeline import Timeline
from flowplan.documents.brain import file_note
from tests.activity.written import Home
from tests.support.browser import serious_faults
from tests.support.sandbox import phase

# The quote and bracket would also end an attribute. With no slash, it can be a file's name.
MARKUP = '"><img src=x onerror=alert(1)>'
FILE = f"shop/{MARKUP}.py"
# An address, and after " > " a link to follow from there.
VIEWS = [
    *("/inbox", "/features", "/features/demo?phase=1", "/features/demo/documents"),
    *("/features/demo/changes", "/features/demo/findings", "/features/demo/confirm/fix"),
    *("/board?card=1", "/workspaces > .spaces .name", "/conflicts/clash"),
    *("/agents", "/runs?source=check&feature=demo > tbody a", "/debug", "/debug/broken"),
    *("/map?read", "/map?module=shop", "/knowledge?shelf=notes > .list .name"),
    *("/code/shop > .entries a", "/history", "/history > .list .name"),
    *("/search?q=onerror", "/settings"),
]


def fill(box, project):
    box.write(FILE, f"@app.get('/{MARKUP}')\ndef pay(): ...\n")
    box.write("shared", "one\n")
    box.commit(f"{MARKUP}\n\n{MARKUP}")
    box.agent(
        f"""echo '{MARKUP}' | tee '{MARKUP}'$FLOWPLAN_FEATURE
        [ $FLOWPLAN_FEATURE = demo ] && exit
        echo 'theirs {MARKUP}' > shared; echo 'mine {MARKUP}' > "$CHECKOUT/shared" """
    )
    box.settings(commands_dev=MARKUP)
    for feature, code in (("demo", 0), ("clash", 6)):
        plan = box.plan(phase(1, MARKUP, f"echo '{MARKUP}'", title=MARKUP), feature=feature)
        plan.write_text(plan.read_text().replace("Demo", MARKUP).replace("Show it.", MARKUP))
        box.run("execute-plan", feature, "--yes", code=code)
    box.write("flow/reviewed-code/review_demo.md", f"### F1 (major) shared:1: {MARKUP}\n{MARKUP}")
    store = Store(project)
    store.write(editing.create_all, [{"title": MARKUP, "body": f"## HUMAN\n- [ ] {MARKUP}"}])
    store.write(editing.comment, "1", MARKUP)
    file_note(project, f"{MARKUP} [[{MARKUP}]]", None, MARKUP)
    Timeline(project).add([Event(time.time(), "browser", "console", "error", MARKUP, MARKUP)])
    sessions.save(project, "broken", 5, MARKUP)
    home = Home(box.outside / ".claude", box.root)
    home.running()
    home.conversation().prompt(MARKUP).call("Bash", command=MARKUP)


def test_every_page_shows_markup_as_text_and_passes_axe(box, project, page):
    fill(box, project)
    faults = {}
    # Taking turns covers both schemes and widths. benchmarks/screenshots.py takes each in all four.
    for number, view in enumerate(VIEWS):
        width = (1280, 390)[number // 2 % 2]
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=("light", "dark")[number % 2])
        address, _, link = view.partition(" > ")
        response = page.goto(address)
        if link:
            response = page.goto(page.locator(link).first.get_attribute("href"))
        assert response.ok, view
        assert MARKUP in page.locator("main").inner_text(), view
        assert page.locator("[onerror]").count() == 0, view
        assert page.evaluate("document.documentElement.scrollWidth") <= width, view
        faults[view] = serious_faults(page)
    assert {view: found for view, found in faults.items() if found} == {}
