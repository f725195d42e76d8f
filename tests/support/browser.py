"""The real Chromium, and axe-core's judgement of what it shows."""

import contextlib
from pathlib import Path

from tests.support.needs import need

NODE_MODULES = Path(__file__).parent.parent / "tools" / "node_modules"


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    from flowplan.debug.browser import find_browser

    program = need(find_browser(), "Chromium or Chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


def serious_faults(page):
    axe = NODE_MODULES / "axe-core" / "axe.min.js"
    need(axe.exists(), "axe-core, which `make tools` installs")
    if not page.evaluate("'axe' in window"):
        page.evaluate(axe.read_text())
    found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    return [
        f"{fault['id']}: {node['html'][:200]}"
        for fault in found
        if fault["impact"] in ("serious", "critical")
        for node in fault["nodes"]
    ]
