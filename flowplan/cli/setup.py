"""Setting a repository up, and its settings."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from flowplan.cli.options import Json
from flowplan.cli.output import show, warn
from flowplan.project.errors import Exit
from flowplan.project.layout import find_project
from flowplan.project.templates import render

app = typer.Typer()


@app.command()
def init(
    mcp: Annotated[
        bool | None,
        typer.Option(
            help="Add the MCP server and its skill, or take them out.", show_default=False
        ),
    ] = None,
    as_json: Json = False,
) -> int:
    """Set this repository up. Installs slash commands and hooks, and finds its checks."""
    from flowplan.claude_code.install import install, project_for_init
    from flowplan.executor.ownership import refuse_agents

    refuse_agents(project := project_for_init(Path.cwd()), "change the set-up")
    report = install(project, mcp)
    code = Exit.OK if report.hooked and (report.mcp or not mcp) else Exit.BAD_INPUT
    return show(
        as_json, asdict(report), lambda: render("installed", r=report, installing=True), code
    )


@app.command("uninstall")
def uninstall_(as_json: Json = False) -> int:
    """Remove what init wrote. Your documents stay."""
    from flowplan.claude_code.install import uninstall
    from flowplan.executor.ownership import refuse_agents

    refuse_agents(project := find_project(), "change the set-up")
    report = uninstall(project)
    return show(as_json, asdict(report), lambda: render("installed", r=report, installing=False))


@app.command()
def doctor(as_json: Json = False) -> int:
    """Check git, Claude Code, the hooks and sign-in."""
    from flowplan.claude_code.doctor import diagnose

    findings = diagnose(find_project())
    failed = {finding.name for finding in findings if not finding.ok}
    lines = [
        f"{'ok  ' if one.ok else 'FAIL'}  {one.name}: {one.detail}"
        + (f"\n      {one.fix}" if one.fix and not one.ok else "")
        for one in findings
    ]
    code = Exit.NOT_SIGNED_IN if failed == {"sign-in"} else Exit.FAILED if failed else Exit.OK
    report = {"ok": not failed, "checks": [asdict(finding) for finding in findings]}
    return show(as_json, report, lambda: "\n".join(lines), code)


@app.command()
def config(
    assignments: Annotated[list[str] | None, typer.Argument(metavar="KEY=VALUE")] = None,
    unset: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Back to its default.")
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Put every key back.")] = False,
    local: Annotated[bool, typer.Option("--local", help="For this clone only.")] = False,
    as_json: Json = False,
) -> int:
    """Show or change settings."""
    from flowplan.ladder import configuring

    project = find_project()
    settings, changed = configuring.configure(project, assignments or [], unset or [], reset, local)
    for warning in settings.warnings:
        warn(warning)
    return show(as_json, settings.flat(), lambda: configuring.settings_text(settings, changed))


@app.command()
def demo(
    live: Annotated[bool, typer.Option("--live", help="Use Claude, not the recording.")] = False,
    keep: Annotated[Path | None, typer.Option(help="A new folder to leave the sample in.")] = None,
    as_json: Json = False,
) -> int:
    """Take a small sample project through the whole ladder."""
    from flowplan.cli.demo import run_demo

    return run_demo(live, keep, as_json)
