"""The four stages, autopilot and pull-request review."""

from pathlib import Path
from typing import Annotated

import typer

from flowplan.cli.options import Feature, Json, Seen, Yes
from flowplan.cli.session import climb
from flowplan.project.errors import BadInput

app = typer.Typer()

Words = Annotated[
    list[str] | None,
    typer.Argument(metavar="WORDS", help="Put -- before words that start with a dash."),
]
Slug = Annotated[
    str | None, typer.Option("--feature", metavar="SLUG", help="The name for a new feature.")
]


@app.command("discovery-plan")
def discovery_plan(
    request: Words = None, feature: Slug = None, yes: Yes = False, as_json: Json = False
) -> int:
    """Work out what to build. Point at documents with @PATH."""
    return climb(lambda ladder: ladder.discover(" ".join(request or []), feature), as_json, yes)


@app.command("create-plan")
def create_plan(
    feature_or_request: Words = None, feature: Slug = None, yes: Yes = False, as_json: Json = False
) -> int:
    """Turn a discovery, or a sentence, into phases with checks."""
    text = " ".join(feature_or_request or [])
    return climb(lambda ladder: ladder.plan(text, feature), as_json, yes)


@app.command("execute-plan")
def execute_plan(
    feature: Feature = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Approve every phase.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would run.")] = False,
    skip: Annotated[list[str] | None, typer.Option(metavar="PHASE", help="Leave it out.")] = None,
    partial: Annotated[bool, typer.Option("--partial", help="Deliver what finishes.")] = False,
    hint: Annotated[str, typer.Option(metavar="TEXT", help="Advice for failed phases.")] = "",
    as_json: Json = False,
) -> int:
    """Run the plan, or carry on with it."""
    from flowplan.executor.starting import Options

    options = Options(partial, hint)
    return climb(
        lambda ladder: ladder.run_plan(feature, options, skip or [], dry_run), as_json, yes
    )


@app.command("review-code")
def review_code(
    target: Annotated[
        list[str] | None,
        typer.Argument(metavar="TARGET", help="A feature, a path, or findings such as F1."),
    ] = None,
    scope: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="uncommitted, staged, unstaged, last-commit or branch."),
    ] = None,
    fix: Annotated[bool, typer.Option("--fix", help="Repair findings as a small run.")] = False,
    dismiss: Annotated[bool, typer.Option("--dismiss", help="Close findings for good.")] = False,
    seen: Seen = None,
    yes: Yes = False,
    as_json: Json = False,
) -> int:
    """Review a feature or local changes, or act on a review."""
    words = target or []
    if dismiss + fix + bool(scope) > 1:
        raise BadInput("--fix, --dismiss and --scope do not go together. Give one of them.")
    if dismiss:
        return climb(lambda ladder: ladder.dismiss(words), as_json)
    if fix:
        return climb(lambda ladder: ladder.fix(words, seen), as_json, yes)
    return climb(lambda ladder: ladder.review(" ".join(words), scope), as_json, yes)


@app.command("review-pr")
def review_pr(
    url: str,
    comment: Annotated[bool, typer.Option("--comment", help="Post the review.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> int:
    """Review a pull request on GitHub or Azure DevOps."""
    return climb(lambda ladder: ladder.review_pull(url, comment), as_json, yes)


@app.command()
def auto(
    request_or_feature: Words = None,
    feature: Slug = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Confirm settings that came through git.")
    ] = False,
    as_json: Json = False,
) -> int:
    """Start or continue autopilot. Starting it approves the feature's plan."""
    text = " ".join(request_or_feature or [])
    return climb(lambda ladder: ladder.start_auto(text, feature), as_json, yes)


@app.command("import")
def import_(
    file: Annotated[str, typer.Argument(help="The other tool's tasks.md or plan.")],
    feature: Annotated[str, typer.Option(metavar="SLUG", help="The feature's name.")],
    add_checks: Annotated[
        bool, typer.Option("--add-checks", help="Have an agent add checks, files and dependencies.")
    ] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> int:
    """Make a plan of a task list. It reads Spec Kit, OpenSpec, Kiro and superpowers."""
    source = Path(file.removeprefix("@"))
    return climb(lambda ladder: ladder.import_plan(source, feature, add_checks), as_json, yes)
