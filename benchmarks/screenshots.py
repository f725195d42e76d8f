"""Photograph every page of the workbench: python -m benchmarks.screenshots FOLDER [PATTERN]

Each is taken for an empty project and a full one, light and dark, at laptop and phone width, and
checked with axe and for overflow. Exits 1 on a fault. FOLDER/workbench.png is the README's picture.
"""

import contextlib
import itertools
import re
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from flowplan.activity import ledger
from flowplan.debug.events import Event
from flowplan.debug.timeline import Timeline
from flowplan.documents.brain import file_note
from flowplan.knowledge import module_notes
from flowplan.project.layout import find_project
from tests.activity.written import Home
from tests.support.browser import chromium, serious_faults
from tests.support.sandbox import PATIENCE, Sandbox, phase, plan_text, wait_until

DEMO = Path(__file__).parent.parent / "templates" / "demo"
PLACES = "inbox features board workspaces agents runs debug map knowledge code history settings"
EVERYWHERE = [
    *(f"/{place}" for place in PLACES.split()),
    *("/agents?by=day", "/map?view=structure", "/search", "/search?q=discount", "/nowhere"),
    *(f"/knowledge?shelf={name}" for name in ("notes", "patterns", "contracts", "brainstorms")),
]
TABS = ("", "/documents", "/changes", "/findings", "/cost")
LONG = "regional_tax_rules_for_digital_goods_and_subscriptions"
# An address, and after " > " each thing to click there.
FULL = [
    *EVERYWHERE,
    *(f"/features/{name}{tab}" for name in ("receipts", LONG) for tab in TABS),
    *(f"/features/{name}" for name in ("usage_billing", "gift_cards", "refunds", "loyalty")),
    *(f"/features/receipts/confirm/{verb}" for verb in ("fix", "undo", "publish")),
    *(
        "/features/receipts?phase=2",
        "/features/rounding",
        "/features/wishlists",
        "/features/refunds/confirm/abandon",
    ),
    *("/features?start", "/features?q=nothing"),
    *(f"/inbox > .opens:has-text('{text}')" for text in ("gift", "refunds", "RS256", "invoices")),
    *("/board > #add", "/board > [data-move]", "/board?card=pay/refunds", "/board?card=4"),
    *("/board?card=2&edit=1", "/board?q=nothing"),
    *("/workspaces > .spaces .name", "/conflicts/rounding", "/conflicts/receipts"),
    *("/agents > #tree summary", "/runs?status=failed > tbody a", "/debug/paying_fails"),
    *("/map?module=shop", "/map?kind=route", "/knowledge > .list .name"),
    *("/knowledge?shelf=notes > .list .name", "/code/shop", "/code/shop/cart.py#L4-L6"),
    *("/history > .list li:nth-child(3) .name", "/settings > summary", "/runs > #find"),
]

AGENT = f"""
case $FLOWPLAN_FEATURE-$FLOWPLAN_PHASE in
receipts-) [ $FLOWPLAN_STAGE = review-code ] && exec cp "$OUTSIDE/review.md" "$FLOWPLAN_OUTPUT";;&
receipts-*) exec python {DEMO}/recorded_agent.py;;
loyalty-*) echo "BLOCKED: Do points expire after 12 months, or never?";;
rounding-*) echo "    # Half a cent goes to the customer." >> shop/money.py
    echo "    # Always two decimals." >> "$CHECKOUT/shop/money.py";;
*) mkdir -p billing; echo "STEP = $FLOWPLAN_PHASE" > billing/$FLOWPLAN_FEATURE$FLOWPLAN_PHASE.py
    case $FLOWPLAN_FEATURE-$FLOWPLAN_PHASE in usage_billing-[34])
        touch "$OUTSIDE/at$FLOWPLAN_PHASE"; while [ -d "$OUTSIDE" ]; do sleep 1; done;; esac;;
esac"""
REVIEW = """
### F2 (major) shop/receipt.py:7: The discount is worked out twice
The line and the total each call `discount`, so they can disagree. Work it out once.

### F3 (critical) shop/discount.py:3: A percentage over 100 is not refused everywhere
A caller that catches the error can still print a negative total.
"""
ROUTES = [
    *("get /cart", "post /cart/lines", "delete /cart/lines/{line}", "post /checkout"),
    *("get /orders", "get /orders/{order}/receipt", "put /account/address"),
]
CARDS = [
    ("Hash tokens with SHA-256", "auth"),
    ("CSV export drops its last row when the account has exactly one invoice", "billing"),
    ("Rotate signing keys", "auth"),
    ("Dark mode for invoices", "billing"),
    ("Upgrade to Postgres 17", "platform"),
    ("Flaky test: test_webhook_retries_after_a_timeout_with_exponential_backoff", "platform"),
    ("Rate-limit the login form", "auth"),
    ("Document the webhook format", "docs"),
]
TODO = """# Refund through the gateway

Customers wait **days** for a refund made by hand.

## BOT
- [x] Add `POST /refunds`
- [ ] Retry on a timeout
  <verify>python3 -m unittest -q tests.test_refunds</verify>

## HUMAN
- [ ] Which account pays the fee?
"""


def write_code(box):
    shutil.copytree(DEMO / "project", box.root, dirs_exist_ok=True)
    box.write("README.md", "# Shop\n\nA cart, receipts and an API.\n\n```sh\nmake serve\n```\n")
    api = "from fastapi import FastAPI\n\nfrom shop.cart import Cart\nfrom store import rows\n\n"
    api += "app = FastAPI()\n"
    for number, (verb, path) in enumerate(route.split() for route in ROUTES):
        api += f'\n\n@app.{verb}("{path}")\ndef route{number}():\n    return Cart()\n'
    box.write("api/routes.py", api)
    box.write("store/rows.py", "from shop.cart import Cart\n\n\ndef load():\n    return Cart()\n")
    box.write("web/cart.js", "export function total(lines) {\n  return lines.length;\n}\n")
    box.settings(commands_test="python3 -m unittest -q", max_verify_retries=1, commit=True)
    box.agent(AGENT)
    box.commit("Add the cart and its API")
    box.git("init", "-q", "--bare", remote := str(box.outside / "remote.git"))
    box.git("remote", "add", "origin", remote)
    box.git("push", "-q", "origin", "main")


def write_plan(box, feature, title, *phases):
    """Each phase is a title, the numbers that it needs, and perhaps its check."""
    parts = [
        phase(
            number,
            name,
            check[0] if check else f"python3 -m billing.{feature}{number}",
            title=name,
            needs=", ".join(f"Phase {one}" for one in needs) or "None",
        )
        for number, (name, needs, *check) in enumerate(phases, 1)
    ]
    text = plan_text(*parts).replace("Demo", title).replace("Show it", title)
    box.plan(feature=feature).write_text(text)


def run_features(box):
    recording = DEMO / "recording"
    box.write(box.outside / "review.md", (recording / "review-code.md").read_text() + REVIEW)
    box.shell(["flowplan", "auto", "--feature", "receipts", "Let the cart take a discount"])
    write_plan(
        box,
        "refunds",
        "Refund an order in part or in full",
        ("Record refunds", ""),
        ("Call the gateway", "", "python3 -m unittest -q tests.test_gateway"),
        ("Email the customer", "12"),
    )
    write_plan(box, "loyalty", "Earn points with each order", ("Count points", ""))
    write_plan(box, "rounding", "Round half cents down", ("Round in one place", "", "true"))
    for feature, code in (("refunds", 1), ("loyalty", 9), ("rounding", 6)):
        box.run("execute-plan", feature, "--yes", code=code)
    box.plan(feature="gift_cards").write_text((recording / "create-plan.md").read_text())
    for feature in ("gift_cards", LONG):
        discovery = f"flow/discovery/discovery_{feature}_v1.md"
        box.write(discovery, (recording / "discovery.md").read_text())
    write_plan(box, "wishlists", "Save things for later", ("Keep a list", "7"))
    write_plan(
        box,
        "usage_billing",
        "Bill each account for the API calls that it makes",
        ("Store usage", ""),
        ("Define price tiers", ""),
        ("Meter API calls", "1"),
        ("Work out charges", "12"),
        ("Send invoices", "34"),
    )


def fill_board(box):
    for number, (title, area) in enumerate(CARDS):
        box.run("board", "create", title, "--area", area, "--priority", f"P{number * 3 % 4}")
    for words in (
        ("claim", "1"),
        ("claim", "2", "--as", "agent-1"),
        ("block", "5", "Waiting for the maintenance window"),
        ("claim", "4", "--as", "agent-2"),
        ("review", "4", "Ready", "--as", "agent-2"),
        ("comment", "4", "The `print` stylesheet stays light.", "--as", "agent-2"),
        ("propose", "Sign with RS256", "--body", "Keys can rotate.", "--as", "agent-1"),
        ("claim", "6"),
        ("close", "6", "It waits for the condition now."),
    ):
        box.run("board", *words)
    box.write(".flowdeck/pay/refunds/TODO.md", TODO)


def leave_traces(box):
    """Notes, a timeline and transcripts, as an agent, an app and Claude Code leave them."""
    project = find_project(box.root)
    modules = module_notes.Notebook(project).modules
    for name in ("api", "shop"):
        text = "- Amounts are whole cents.\n- `Cart` is the only thing that sums them."
        module_notes.file_note(project, modules[name], text)
    box.write("api/routes.py", box.read("api/routes.py") + "# To do: paging.\n")
    file_note(project, "Idea: saved carts. Keep [[shop]]'s cart between visits.", None, None)
    file_note(project, "Meeting: planning. Ship [[saved carts]] after [[tax]].", None, None)
    stack = 'File "api/routes.py", line 31, in checkout\n    price = line["price"]'
    events = [
        ("server", "output", "info", "Listening on http://localhost:8000"),
        ("browser", "navigation", "info", "http://localhost:8000/cart"),
        ("browser", "console", "warning", "The cart has a line with no price"),
        ("server", "output", "error", "KeyError: 'price'", stack),
        ("browser", "request", "error", "POST /checkout 500", "Internal Server Error"),
    ]
    Timeline(project).add([Event(time.time() - 9 + at, *one) for at, one in enumerate(events)])
    box.run("dev", "--save", "paying_fails", "--note", "Pay does nothing.")
    home = Home(box.outside / ".claude", box.root)
    home.running()
    home.conversation().prompt("Add usage billing to the API", ago=900)
    home.agent("Find the meters").prompt("Go", ago=60).call("Read", file_path="billing/meter.py")
    home.agent("Migrate").prompt("Go", ago=500).call("Bash", ago=200, command="make migrate")
    for days in range(1, 4):
        log = home.conversation(f"old{days}").prompt("Go", ago=86_400 * days)
        ledger.note(
            project,
            ledger.Work("receipts", "execute-plan", str(4 - days)),
            session=f"old{days}",
            since=1,
        )
        for _ in range(days * 37 % 90):
            log.reply(ago=86_400 * days)
    for path in home.store.rglob("*.jsonl"):
        path.write_text(path.read_text().replace("claude-test", "claude-opus-4-5"))


@contextlib.contextmanager
def running(box, *words):
    with box.start(*words) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            process.wait(PATIENCE)


@contextlib.contextmanager
def workbenches():
    """The link to each project's workbench, with the views to take of it."""
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        empty = Sandbox(Path(folder), "new", first_commit=False)
        (empty.root / "README.md").unlink()
        full = Sandbox(Path(folder), "shop")
        for step in (write_code, run_features, fill_board, leave_traces):
            step(full)
        stack.enter_context(running(full, "execute-plan", "usage_billing", "--yes"))
        app = "python3 -u -m http.server 0 --bind 127.0.0.1"
        stack.enter_context(running(full, "dev", "--no-browser", "--quiet", app))
        wait_until(lambda: len(list(full.outside.glob("at[34]"))) == 2)
        found = {}
        for name, box, views in (("empty", empty, EVERYWHERE), ("full", full, FULL)):
            server = stack.enter_context(running(box, "serve", "--port", "0"))
            found[name] = server.stdout.readline().split()[-1], views
        yield found


def overflow(page):
    extra = page.evaluate("document.documentElement.scrollWidth - innerWidth")
    return [f"{extra} px too wide"] if extra > 0 else []


def photograph(page, view, width, stem):
    """Yields the faults of each picture."""
    address, *clicks = view.split(" > ")
    page.set_viewport_size({"width": width, "height": 800})
    page.goto("about:blank")  # Or an address with a # would not be loaded again.
    status = page.goto(address).status
    assert status == (404 if address == "/nowhere" else 200), (view, status)
    for target in clicks:
        page.locator(target).first.click()
        page.wait_for_load_state()
    page.locator("#reading").wait_for(state="detached")
    page.mouse.move(0, 0)
    page.evaluate("scrollTo(0, 0)")  # Or sticky bars are drawn halfway down.
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        covered = page.locator("dialog[open], #drawer").count()
        path = f"{stem}.{width}.{scheme}.png"
        page.screenshot(path=path, full_page=not covered, animations="disabled")
        yield [f"{Path(path).name}: {fault}" for fault in serious_faults(page) + overflow(page)]


def portrait(browser, link, path):
    page = browser.new_page(viewport={"width": 1280, "height": 720}, device_scale_factor=1.5)
    page.goto(link.replace("/?", "/features/usage_billing?phase=none&"))
    page.locator("#waiting:not(:empty)").wait_for()
    page.screenshot(path=path, animations="disabled")


def take(benches, out, pattern=""):
    taken = []
    with chromium() as browser:
        for name, (link, views) in benches.items():
            page = browser.new_page(base_url=link.partition("/?")[0])
            page.goto(link)
            for (number, view), width in itertools.product(enumerate(views), (1280, 390)):
                stem = f"{name}-{number:02}" + re.sub(r"\W+", "-", view)[:60]
                if re.search(pattern, stem):
                    taken += photograph(page, view, width, out / stem)
            if name == "full":
                portrait(browser, link, out / "workbench.png")
            page.close()
    faults = list(itertools.chain(*taken))
    print(*faults, f"{len(taken)} pictures, {len(faults)} faults", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    with workbenches() as benches:
        sys.exit(take(benches, out, *sys.argv[2:3]))
