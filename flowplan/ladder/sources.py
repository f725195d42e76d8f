"""A service's documentation as text, from a page, a repository, a folder or a file."""

import contextlib
import json
import os
import re
from pathlib import Path
from typing import NamedTuple

import httpx2

from flowplan.git import foreign
from flowplan.git.listing import listing_files
from flowplan.git.repo import GitError
from flowplan.ladder import fetching
from flowplan.ladder.fetching import Fetched, Fetcher
from flowplan.project.errors import BadInput, FlowError, NotFound
from flowplan.project.files import read_text, temporary_folder
from flowplan.project.layout import Project

MOST_PAGES = 20
LARGEST_PAGE = 5_000_000  # Converting HTML takes seconds for each megabyte.
_ENOUGH = 1_000_000  # Characters, after which no further page or file is read.
_FORGES = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org")
_SPECIFICATION = re.compile(
    r"(openapi|swagger|asyncapi).*\.(json|ya?ml)$|\.(proto|graphqls?|wsdl|raml)$", re.I
)
_PROSE, _CODE = r"\.(mdx?|rst|adoc)$", r"\.(py|[cm]?[jt]s|go|rs|java|kt|rb|php|cs|swift|exs?|h)$"
# A folder's files, in the order in which they are taken.
_WANTED = (
    _SPECIFICATION.pattern,
    r"^readme[^/]*$",
    rf"(api|reference).*{_PROSE}",
    rf"(route|controller|handler|endpoint|api|schema|client|urls).*{_CODE}",
    _PROSE,
    _CODE,
)
_UNWANTED = re.compile(
    r"(^|/)(\.|(node_modules|vendor|dist|build|venv|tests?|__tests__|testdata|fixtures)/"
    r"|changelog|license|contributing|code_of_conduct|test_)|[._](min|test|spec)\.[jt]s|_test\.go",
    re.I,
)
_GENERIC = re.compile(
    r"www|docs?|api|dev(eloper)?s?|reference|index|readme|openapi|swagger|spec|v\d+", re.I
)


class Source(NamedTuple):
    origin: str  # Safe to store.
    service: str
    place: Path | httpx2.URL
    is_repository: bool = False


class Material(NamedTuple):
    texts: dict[str, str]  # By the name of the page or file.
    left_out: int = 0


def locate(project: Project, typed: str, repository: bool = False) -> Source:
    """What was typed, understood but not yet fetched."""
    typed = typed.removeprefix("@")
    for base in (Path.cwd(), project.root):
        if os.path.exists(path := base / os.path.expanduser(typed)):
            path = path.resolve()
            names = [path.name if path.is_dir() else path.stem, *reversed(path.parent.parts)]
            inside = path.is_relative_to(project.root)
            return Source(project.show(path) if inside else path.name, _service(names), path)
    if not re.match(r"[\w+.-]+:|[\w.-]+@[\w.-]+:", typed):
        raise NotFound(f"{typed} does not exist. Give a path, or an address with its https://.")
    url = fetching.checked(typed)
    parts = [part for part in url.path.split("/") if part]
    if repository or url.path.rstrip("/").endswith(".git") or _is_forge_home(url.host, parts):
        name = (parts[-1] if parts else url.host).removesuffix(".git")
        return Source(fetching.shown(url), name, url.copy_with(query=None), True)
    if url.host == "github.com" and parts[2:3] == ["blob"]:  # The file, and not the page around it.
        file = url.path.replace("/blob/", "/", 1)
        url = url.copy_with(host="raw.githubusercontent.com", path=file, query=None)
    if url.host in (*_FORGES, "raw.githubusercontent.com") and len(parts) > 1:
        return Source(fetching.shown(url), parts[1], url)
    labels = [] if re.fullmatch(r"[\d.]+|.*:.*", url.host) else url.host.split(".")[:-1]
    return Source(fetching.shown(url), _service([*labels, *(Path(p).stem for p in parts)]), url)


def _is_forge_home(host: str, parts: list[str]) -> bool:
    return (host in _FORGES and len(parts) == 2) or parts[-2:-1] == ["_git"]


def _service(names: list[str]) -> str:
    return next((name for name in names if not _GENERIC.fullmatch(name)), "service")


def read(source: Source) -> Material:
    if isinstance(source.place, Path):
        return _folder(source.place) if source.place.is_dir() else _file(source.place)
    with contextlib.closing(Fetcher()) as fetcher:
        return (_repository if source.is_repository else _site)(fetcher, source.place)


def _file(path: Path) -> Material:
    if not path.is_file():
        raise BadInput(f"{path} is not an ordinary file. Save its text to one.")
    text = read_text(path, fetching.LARGEST)
    return Material({path.name: _page(text)[0] if path.suffix in (".html", ".htm") else text})


def _folder(folder: Path) -> Material:
    ranked = []
    for name in _files_in(folder):
        rank = next((at for at, kind in enumerate(_WANTED) if re.search(kind, name, re.I)), None)
        path = folder / name
        # A link may lead anywhere on this machine.
        wanted = rank is not None and not _UNWANTED.search(name) and path.resolve() == path
        if wanted and path.is_file():
            ranked.append((rank, name.count("/"), name))
    texts, size = {}, 0
    for *_, name in sorted(ranked):
        if size < _ENOUGH:
            with contextlib.suppress(FlowError, OSError):  # Counted as left out.
                texts[name] = read_text(folder / name, fetching.LARGEST)
                size += len(texts[name])
    return Material(texts, len(ranked) - len(texts))


def _files_in(folder: Path) -> list[str]:
    """What git ignores may be private, unless the folder that was named is itself ignored."""
    with contextlib.suppress(GitError), listing_files(folder) as listed:
        if names := listed():
            return names
    return [path.relative_to(folder).as_posix() for path in folder.rglob("*")]


def _repository(fetcher: Fetcher, url: httpx2.URL) -> Material:
    # git is let follow no redirect, so a repository that has moved is found here first.
    probe = httpx2.URL(f"{str(url).rstrip('/')}/info/refs?service=git-upload-pack")
    with fetcher.opened(probe) as (landed, _):
        address = fetching.shown(landed).removesuffix("/info/refs")
    with temporary_folder() as home:
        return _folder(foreign.clone(address, Path(home).resolve(), fetcher.deadline))


def _site(fetcher: Fetcher, url: httpx2.URL) -> Material:
    """The page, and those that it links to below itself."""
    first = fetcher.get(url)
    text, links = _text_of(first)
    texts, wanted = {fetching.shown(first.url): text}, _below(first.url, links)
    for link in wanted[: MOST_PAGES - 1]:
        if sum(map(len, texts.values())) < _ENOUGH:
            with contextlib.suppress(FlowError):  # Counted as left out.
                texts[fetching.shown(link)] = _text_of(fetcher.get(link))[0]
    return Material(texts, len(wanted) + 1 - len(texts))


def _below(page: httpx2.URL, links: list[str]) -> list[httpx2.URL]:
    """On the same site only. A specification counts wherever it lies there, and comes first."""
    folder = re.sub(r"/(index\.html?)?$", "", page.path) + "/"
    found = {}
    for link in links:
        with contextlib.suppress(httpx2.InvalidURL, ValueError):
            url = page.join(link).copy_with(query=None, fragment=None)
            same_site = (url.scheme, url.netloc, url.userinfo) == (page.scheme, page.netloc, b"")
            wanted = url.path.startswith(folder) or _SPECIFICATION.search(url.path)
            if same_site and wanted and url.path not in (page.path, folder):
                found[url.path] = url
    return sorted(found.values(), key=lambda url: not _SPECIFICATION.search(url.path))


def _text_of(fetched: Fetched) -> tuple[str, list[str]]:
    if "html" in fetched.media_type:
        return _page(fetched.body, fetched.charset)
    if b"\0" in fetched.body or fetched.media_type.startswith(("image/", "application/pdf")):
        raise BadInput(f"{fetching.shown(fetched.url)} is not text. Give a text version of it.")
    return fetched.body.decode("utf-8-sig", errors="replace"), []


def _page(html: str | bytes, charset: str | None = None) -> tuple[str, list[str]]:
    """Its content as Markdown, and everything that it links to."""
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    if len(html) > LARGEST_PAGE:
        raise BadInput(
            f"The page is over the limit of {LARGEST_PAGE:,} bytes of HTML. "
            "Give its OpenAPI file, or save the part that matters and give its path."
        )
    soup = BeautifulSoup(html, "html.parser", from_encoding=charset)
    links = [str(tag["href"]) for tag in soup.find_all("a", href=True)]
    # Swagger UI and Redoc draw the page from a file that they name.
    links += [str(tag["spec-url"]) for tag in soup.find_all("redoc", {"spec-url": True})]
    for script in soup.find_all("script"):
        links += re.findall(r"""url['"]?: *['"]([^'"\s]+\.(?:json|ya?ml))['"]""", script.text)
    for tag in soup.find_all(["script", "style", "nav", "footer", "svg", "img", "noscript"]):
        tag.decompose()
    for tag in soup.find_all(["tr", "td", "th"]):
        # HTML lets cells and rows go unclosed, and this parser then nests them.
        nested = tag.parent and tag.parent.name in ("td", "th", tag.name)
        if nested and (home := tag.find_parent("table" if tag.name == "tr" else "tr")):
            home.append(tag)
    converter = MarkdownConverter(
        heading_style="atx", escape_underscores=False, escape_asterisks=False
    )
    try:
        return converter.convert_soup(soup.main or soup).strip(), links
    except RecursionError:  # Tags that are never closed nest without end.
        return soup.get_text("\n", strip=True), links


def in_lines(text: str) -> str:
    """Agents' tools cut long lines, and JSON is often served as one."""
    if text.count("\n") < 2:
        with contextlib.suppress(ValueError, RecursionError):
            return json.dumps(json.loads(text), indent=1, ensure_ascii=False)
    return re.sub(r"(?m)^.{1900,}", lambda line: "\n".join(re.findall(".{1,1900}", line[0])), text)
