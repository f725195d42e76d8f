"""The companion commands."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flowplan.cli.options import Json, Yes
from flowplan.cli.output import show
from flowplan.cli.session import climb
from flowplan.cli.stages import Words
from flowplan.project.errors import BadInput
from flowplan.project.files import read_text
from flowplan.project.layout import find_project

if TYPE_CHECKING:
    from flowplan.ladder.aside_terminal import Companion

app = typer.Typer()


def _aside(work: "Callable[[Companion], None]", as_json: bool, yes: bool) -> int:
    from flowplan.ladder.aside_terminal import Companion

    return climb(lambda ladder: work(Companion(ladder)), as_json, yes)


@app.command()
def brainstorm(idea: Words = None, yes: Yes = False, as_json: Json = False) -> int:
    """Explore a vague idea, one question at a time."""
    return _aside(lambda aside: aside.brainstorm(" ".join(idea or [])), as_json, yes)


@app.command("create-contract")
def create_contract(
    source: Annotated[str, typer.Argument(help="A documentation URL, a repository or a path.")],
    focus: Words = None,
    name: Annotated[str | None, typer.Option(metavar="SERVICE", help="The file's name.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Write it anew; keep a copy.")] = False,
    repo: Annotated[bool, typer.Option("--repo", help="The URL is a git repository.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> int:
    """Write an integration contract. Words after the source say which part matters."""
    words = [source, *(focus or [])]
    return _aside(lambda aside: aside.contract(words, name, replace, repo), as_json, yes)


@app.command()
def learn(
    topic: Words = None,
    new: Annotated[bool, typer.Option("--new", help="Start the topic's course afresh.")] = False,
    everywhere: Annotated[
        bool, typer.Option("--global", help="Also keep a copy in ~/plan-flow/brain/learns.")
    ] = False,
    sweeping: Annotated[
        bool, typer.Option("--sweep", help="Write a note on each module, or on those named.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what it costs.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="List the module notes.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> int:
    """Keep the latest conversation's patterns, be taught a topic, or learn the modules."""
    if sweeping + listing + (new or everywhere) > 1 or (dry_run and not sweeping):
        raise BadInput(
            "Give one of --sweep [--dry-run], --list, or a topic with [--new] [--global]."
        )
    if sweeping or listing:
        from flowplan.ladder import sweep

        if listing:
            report = sweep.listing(find_project())
            return show(as_json, report, lambda: sweep.listing_text(report))
        modules = topic or []
        return climb(lambda to: sweep.in_terminal(to, modules, dry_run=dry_run), as_json, yes)
    if subject := " ".join(topic or []).strip():
        return _aside(lambda aside: aside.teach(subject, new, everywhere), as_json, yes)
    return _aside(lambda aside: aside.patterns(everywhere), as_json, yes)


@app.command()
def note(
    words: Words = None,
    kind: Annotated[
        str | None, typer.Option("--kind", metavar="KIND", help="meeting, idea, insight or note.")
    ] = None,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="Default: its start.")] = None,
    file: Annotated[
        str | None, typer.Option(metavar="PATH", help="Read the note from a file, or - for stdin.")
    ] = None,
    name: Annotated[
        str | None, typer.Option("--show", metavar="NAME", help="A page, with its backlinks.")
    ] = None,
    as_json: Json = False,
) -> int:
    """File a note with [[wiki-links]] under flow/brain/. With no words, list the notes."""
    from flowplan.documents.brain import LONGEST
    from flowplan.ladder import noting

    if file and words:
        raise BadInput("Give the note as words or with --file, not both.")
    text = " ".join(words) if words else None
    if file:
        text = read_text(Path("/dev/stdin" if file == "-" else file), 4 * LONGEST)
    result = noting.answer(find_project(), text, kind, title, name)
    return show(as_json, result, lambda: noting.answer_text(result))
