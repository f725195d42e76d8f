"""Opening the app through Playwright, and listening to every tab."""

import asyncio
import itertools
import os
import re
import threading
import time
from contextlib import suppress
from html import unescape
from weakref import WeakKeyDictionary

from playwright.async_api import (
    BrowserContext,
    BrowserType,
    ConsoleMessage,
    Error,
    Frame,
    Page,
    Request,
    Response,
    WebError,
    async_playwright,
)

from flowplan.debug.browser import Browser
from flowplan.debug.collector import Collector
from flowplan.debug.events import BROWSER, Event
from flowplan.project.errors import FlowError
from flowplan.shell import orphans

_ASSETS = ("script", "stylesheet", "image", "font", "media", "manifest")
_LEVELS = {"error": "error", "assert": "error", "warning": "warning"}
_LONGEST_BODY, _LARGEST_SEARCHED = 2_000, 100_000
_MARKUP = re.compile(r"<(script|style)\b.*?(</\1>|\Z)|<[^<>]*+>", re.S | re.I)


def browse(browser: Browser, url: str, collector: Collector, stop: threading.Event) -> None:
    """Until the user closes the browser, or `stop` is set."""
    asyncio.run(_browse(browser, url, collector, stop))


async def _browse(browser: Browser, url: str, collector: Collector, stop: threading.Event) -> None:
    async with async_playwright() as playwright:
        context = await _launch(playwright.chromium, browser)
        _Listener(context, collector)
        opening = asyncio.create_task(_open(context, url))
        with suppress(Error):  # It has closed.
            while not stop.is_set() and (context.pages or not opening.done()):
                for cookie in await context.cookies():  # A script may set one and never send it.
                    collector.scrubber.learn_cookie(cookie["name"], cookie["value"])
                await asyncio.sleep(0.25)
        opening.cancel()
        with suppress(Error):
            await context.close()


async def _launch(chromium: BrowserType, browser: Browser) -> BrowserContext:
    browser.profile.mkdir(0o700, parents=True, exist_ok=True)
    try:
        return await chromium.launch_persistent_context(
            browser.profile,
            executable_path=browser.program,
            headless=browser.headless,
            chromium_sandbox=os.geteuid() != 0,  # Chromium has none for root.
            args=["--disable-background-networking", "--disable-sync", "--no-pings"],
            env={**os.environ, **orphans.new_mark()},
            handle_sigint=False,
            # A person uses this window, so nothing is emulated.
            no_viewport=not browser.headless,
            color_scheme="null",
            reduced_motion="null",
            forced_colors="null",
        )
    except Error as error:
        said = re.findall(r"\[err\] *(?:\[[^\]]*\] )?(.*\w.*)", error.message)
        raise FlowError(
            f"{browser.program} did not start: {(said or error.message.splitlines())[0][:300]}\n"
            "Name another with --browser, or add --no-browser."
        ) from None


async def _open(context: BrowserContext, url: str) -> None:
    with suppress(Error):  # A page that fails to load is in the timeline.
        page = context.pages[0] if context.pages else await context.new_page()
        # Playwright would put downloads in a temporary folder, under names of its own.
        session = await context.new_cdp_session(page)
        await session.send("Browser.setDownloadBehavior", {"behavior": "default"})
        await page.goto(url, wait_until="commit", timeout=0)


class _Listener:
    def __init__(self, context: BrowserContext, collector: Collector) -> None:
        self._collector, self._scrubber = collector, collector.scrubber
        self._tabs: WeakKeyDictionary[Page, str] = WeakKeyDictionary()
        self._numbers = itertools.count(1)
        context.on("page", self._opened)
        context.on("console", self._console)
        context.on("weberror", self._exception)
        context.on("request", self._request)
        context.on("response", self._response)
        context.on("requestfailed", self._failed)
        context.on("dialog", lambda _: None)  # With no listener, Playwright dismisses them all.
        for page in context.pages:
            self._opened(page)

    def _add(self, page: Page | None, kind: str, level: str, text: str, detail: str = "") -> None:
        self._collector.add(Event(time.time(), self._tab(page), kind, level, text, detail))

    def _tab(self, page: Page | None) -> str:
        if page and page not in self._tabs:
            number = next(self._numbers)
            self._tabs[page] = BROWSER if number == 1 else f"{BROWSER}-{number}"
        return self._tabs[page] if page else BROWSER

    def _opened(self, page: Page) -> None:
        self._tab(page)
        page.on("framenavigated", self._navigated)
        page.on("crash", lambda _: self._add(page, "exception", "error", "The tab crashed."))
        self._navigated(page.main_frame)  # A new tab is announced once it has its first page.

    def _navigated(self, frame: Frame) -> None:
        if not frame.parent_frame and frame.url.startswith("http"):
            self._scrubber.learn_sent(frame.url)
            self._add(frame.page, "navigation", "info", f"Opened {frame.url}")

    def _console(self, message: ConsoleMessage) -> None:
        if message.text.startswith("Failed to load resource:"):  # The request says it better.
            return
        level, place = _LEVELS.get(message.type, "info"), message.location
        detail = "" if level == "info" else _at(place["url"], place["lineNumber"])
        self._add(message.page, "console", level, message.text, detail)

    def _exception(self, thrown: WebError) -> None:
        error = thrown.error
        said = f"{error.name}: {error.message}" if error.name else error.message
        stack = (error.stack or "").removeprefix(said).strip("\n")
        said = f"Uncaught {said.removeprefix('Uncaught ')}"
        self._add(
            thrown.page,
            "exception",
            "error",
            said,
            stack or _at(thrown.location["url"], thrown.location["line"]),
        )

    async def _request(self, request: Request) -> None:
        sent = (request.post_data_buffer or b"")[:_LARGEST_SEARCHED].decode(errors="replace")
        self._scrubber.learn_sent(request.url)
        self._scrubber.learn_sent(sent)
        for name, value in request.headers.items():
            self._scrubber.learn_header(name, value)
        await self._learn_headers(request)

    async def _learn_headers(self, message: Request | Response) -> None:
        """The whole set, with the cookies, comes later than the rest. None is ever stored."""
        with suppress(Error):
            for header in await message.headers_array():
                self._scrubber.learn_header(header["name"], header["value"])

    async def _response(self, response: Response) -> None:
        request, status = response.request, response.status
        level = "error" if status >= 500 else "warning" if status >= 400 else "info"
        kind = "asset" if level == "info" and request.resource_type in _ASSETS else "request"
        took = max(0, request.timing["responseStart"])
        text = f"{request.method} {request.url} {status} in {took:.0f} ms"
        event = Event(time.time(), self._tab(_page_of(request)), kind, level, text)
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(1):  # A body may never end.
                await self._learn_headers(response)
                event.detail = "" if level == "info" else await self._text_of(response)
        self._collector.add(event)
        await self._learn_tokens(response)

    async def _learn_tokens(self, response: Response) -> None:
        """A page may log the token that it was given long before it sends it, or never send it."""
        headers = response.headers
        with suppress(Error, ValueError):
            small = int(headers.get("content-length", 0)) < _LARGEST_SEARCHED
            if small and "json" in headers.get("content-type", ""):
                body = (await response.body())[:_LARGEST_SEARCHED]
                self._scrubber.learn_received(body.decode(errors="replace"))

    async def _text_of(self, response: Response) -> str:
        kind = response.headers.get("content-type", "text")
        if not re.search("text|json|xml", kind):
            return ""
        text = (await response.body())[: 10 * _LARGEST_SEARCHED].decode(errors="replace")
        if "html" in kind:
            text = re.sub(r"\s*\n\s*", "\n", unescape(_MARKUP.sub(" ", text)))
        text = self._scrubber.scrub(text[: 10 * _LONGEST_BODY]).strip()
        start = "\n".join(text.split("\n")[: 8 if "html" in kind else 40])[:_LONGEST_BODY]
        return text if start == text else f"{start} [... cut ...]"

    def _failed(self, request: Request) -> None:
        # A page that is left, or that cancels a request, aborts it.
        level = "info" if request.failure == "net::ERR_ABORTED" else "error"
        if level == "error" or request.timing["responseStart"] < 0:
            text = f"{request.method} {request.url} {request.failure}"
            self._add(_page_of(request), "request", level, text)


def _at(url: str, lines_before: int) -> str:
    return url and f"    at {url}:{lines_before + 1}"


def _page_of(request: Request) -> Page | None:
    try:
        return request.frame.page
    except Error:  # A service worker's, or a new tab's first.
        return None
