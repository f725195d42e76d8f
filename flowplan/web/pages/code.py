"""The project's files and commits, to read."""

from urllib.parse import quote

from starlette.responses import Response

from flowplan.documents import brain
from flowplan.git import log
from flowplan.git.repo import Repo
from flowplan.git.shown import Shown
from flowplan.knowledge import browsing
from flowplan.project.errors import NotFound
from flowplan.project.secrets import Masker
from flowplan.web import diffs, linking
from flowplan.web.highlighting import highlighted
from flowplan.web.routing import Section, Visit

section = Section()

_MOST_FILES, _MOST_BESIDE, _MOST_LINES, _COMMITS = 2000, 100, 20_000, 50
# One answer for all, so that it does not tell whether a hidden file exists.
_NOT_SHOWN = "There is no such file to show. Ignored files and env files are never shown."


@section.page("/code")
@section.page("/code/{path:path}")
def code(visit: Visit) -> Response:
    path, shown = visit.path.get("path", "").removesuffix("/"), Shown(visit.project)
    if found := browsing.content(shown, path):
        return _file(visit, shown, path, found)
    folder, more = browsing.folder(shown, path, _MOST_FILES)
    if path and not any(folder):
        raise NotFound(_NOT_SHOWN)
    name = next((f"{path}/{n}".lstrip("/") for n in folder.files if n.lower() == "readme.md"), "")
    readme = browsing.content(shown, name)
    html = readme and linking.document(Masker(visit.project).mask(readme.text), name)
    return visit.show("code/folder.html", path=path, folder=folder, more=more, readme=html)


def _file(visit: Visit, shown: Shown, path: str, found: browsing.Content) -> Response:
    masker, lines, html = Masker(visit.project), found.text.removesuffix("\n").split("\n"), None
    is_markdown = found.kind == "text" and path.lower().endswith((".md", ".markdown"))
    if is_markdown and visit.query.get("view") == "rendered":
        html = linking.document(brain.parts(masker.mask(found.text))[1], path)
    rows = [] if html else highlighted(path, diffs.masked_lines(lines, masker)[:_MOST_LINES])
    return visit.show(
        "code/file.html",
        path=path,
        file=found,
        count=len(lines),
        lines=rows,
        is_markdown=is_markdown,
        html=html,
        beside=browsing.folder(shown, path.rpartition("/")[0], _MOST_BESIDE)[0],
    )


@section.page("/history")
def history(visit: Visit) -> Response:
    project, path, page = visit.project, _narrowed(visit), visit.page
    scope = path or ("." if project.prefix.parts else "")
    found = log.commits(Repo(project.root), scope, (page - 1) * _COMMITS, _COMMITS + 1)
    masker = Masker(project)
    return visit.show(
        "history/all.html",
        commits=[one._replace(message=masker.mask(one.message)) for one in found[:_COMMITS]],
        path=path,
        page=page,
        more=len(found) > _COMMITS,
    )


@section.page("/history/{commit}")
def commit(visit: Visit) -> Response:
    project, path = visit.project, _narrowed(visit)
    found = log.commit(Repo(project.root), visit.path["commit"])
    parent, only = next(iter(found.parents), None), visit.query.get("file")
    return visit.show(
        "history/one.html",
        commit=found._replace(message=Masker(project).mask(found.message)),
        path=path,
        changes=diffs.between(project, parent, found.id, only=only, below=[path] if path else ()),
        own=f"?path={quote(path)}&" if path else "?",
    )


def _narrowed(visit: Visit) -> str:
    path = visit.query.get("path", "").removesuffix("/")
    if path and not Shown(visit.project, documents=True).only([path], past=True):
        raise NotFound(_NOT_SHOWN)
    return path
