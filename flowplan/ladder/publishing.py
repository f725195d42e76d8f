"""Pushing a delivered feature and opening its pull request, behind the two pauses."""

from typing import Any

from flowplan.executor import trust
from flowplan.executor.state import RunState
from flowplan.executor.summary import final_checks, phase_rows
from flowplan.git import remotes
from flowplan.git.outgoing import Outgoing
from flowplan.git.repo import Repo
from flowplan.ladder import notes, verdict
from flowplan.ladder.proofs import Standing
from flowplan.ladder.publication import Publication, branch_tip, plan_runs
from flowplan.project.errors import BadInput, FlowError, Refused
from flowplan.project.secrets import mask
from flowplan.project.settings import load_settings
from flowplan.project.templates import render


def is_due(one: Standing) -> bool:
    """Publishing by itself needs push=true now, and also when the run was approved."""
    runs = plan_runs(one)
    if not (runs and runs[-1].commit and runs[-1].settings["push"]):
        return False
    if one.is_errand and runs[-1].top == runs[-1].start:
        return False  # Nothing changed.
    too_early = one.chained and one.due != "done"  # Autopilot publishes after the review.
    settled = notes.read(one.run).get("settled") == runs[-1].top
    return bool(load_settings(one.run.project).push) and not (too_early or settled)


def prepare(one: Standing, branch: str | None = None) -> Publication:
    """Sends nothing, and writes nothing."""
    settings, runs = load_settings(one.run.project), plan_runs(one)
    # A push sends the real commits, whatever `git replace` shows in their place.
    repo = one.run.repo.with_env(GIT_NO_REPLACE_OBJECTS="1")
    if not runs:
        raise Refused(
            f"{one.feature} is published only from the clone where all its phases and final "
            f"checks passed. Run `flowplan {one.run.again}` first."
        )
    if not runs[-1].commit:
        raise BadInput(
            f"{one.feature} was delivered as uncommitted changes, so commit and push it yourself. "
            "`flowplan config push=true` does both from the next run on."
        )
    if not remotes.url(repo, settings.remote):
        raise BadInput(f"There is no remote {settings.remote}. Add it, or set `remote` to another.")
    if branch and repo.ask("check-ref-format", "--branch", branch) != branch:
        raise BadInput(f"{branch!r} cannot name a branch. Choose another.")
    commit, remote = _commit_to_push(repo, runs[-1]), remotes.survey(repo, settings.remote)
    outgoing = Outgoing.beyond(repo, commit, list(remote.heads.values()))
    sent = notes.read(one.run).get("sent") or {}
    if outgoing.had == [commit] and sent.get("commit") == commit:
        outgoing = Outgoing(repo, commit, sent["had"])  # A retry must still describe what went.
    return Publication(one, settings, remote, outgoing, branch)


def approve(publication: Publication) -> None:
    run = publication.one.run
    trust.confirm(run.project, publication.unconfirmed)
    notes.update(run, risk=publication.risk_key)
    _remember_branch(publication)
    publication.chosen, publication.unconfirmed = publication.branch, {}


def decline(one: Standing) -> None:
    top = plan_runs(one)[-1].top
    notes.update(one.run, publishing=False, chain=False, declined=True, settled=top)


def pause(publication: Publication) -> None:
    notes.update(publication.one.run, publishing=True, paused_on=publication.shown())


def publish(publication: Publication) -> dict[str, Any]:
    """Safe to repeat: the push changes nothing, and the open pull request is found again."""
    one, commit = publication.one, publication.outgoing.commit
    where = {"remote": publication.settings.remote, "branch": publication.branch, "commit": commit}
    _remember_branch(publication)
    done = notes.read(one.run).get("published") or {}
    # Its pull request may have been merged or closed since, and its branch deleted.
    url = done["pull"] if where.items() <= done.items() else None
    if not url:
        try:
            _push(publication)
            url = _open_pull(publication) if publication.opens_pull else None
        except FlowError as error:  # It may quote a hook's output.
            raise type(error)(mask(str(error), one.run.project)) from None
    notes.update(
        one.run,
        publishing=False,
        declined=False,
        settled=publication.runs[-1].top,
        published=where | {"pull": url},
        chain=one.chained and one.due != "done",
    )
    return publication.as_json() | {"pushed": commit, "pull_request": url}


def published_text(result: dict[str, Any]) -> str:
    pushed = f"Pushed to {result['remote']}/{result['branch']} ({result['risk']['level']} risk)."
    return pushed + (f"\nPull request: {result['pull_request']}" if result["pull_request"] else "")


def _remember_branch(publication: Publication) -> None:
    run, remote = publication.one.run, publication.settings.remote
    notes.update(run, branches=notes.read(run).get("branches", {}) | {remote: publication.branch})


def _push(publication: Publication) -> None:
    run, outgoing = publication.one.run, publication.outgoing
    remote, branch = publication.settings.remote, publication.branch
    if publication.remote.error:  # The pauses were judged from memory, which is not enough.
        raise publication.remote.error
    notes.update(run, sent={"commit": outgoing.commit, "had": outgoing.had})
    there = publication.remote.heads.get(branch)
    if not (there and run.repo.is_ancestor(outgoing.commit, there)):
        remotes.push(run.repo, remote, outgoing.commit, branch)
    if (own := publication.own_branch) and branch != publication.trunk:
        remotes.remember(run.repo, own, remote, branch)


def _open_pull(publication: Publication) -> str:
    from flowplan.forges.locate import forge_for_remote

    run, settings, branch = publication.one.run, publication.settings, publication.branch
    state = publication.runs[0]
    signature = f"<!-- flowplan: {state.id} -->"  # First, where a length limit cannot cut it off.
    description = render(
        "pull_request",
        p=publication,
        state=state,
        plan=state.plan,
        rows=phase_rows(run, state),
        final=final_checks(publication.runs[-1]),
        findings=verdict.open_findings(publication.one),
    )
    title = mask(state.plan.title or run.feature, run.project)
    body = f"{signature}\n{mask(description, run.project)}"
    try:
        forge = forge_for_remote(str(remotes.url(run.repo, settings.remote)))
        pull = forge.ensure_pull(branch, publication.trunk, title, body, settings.pr_draft)
    except FlowError as error:
        raise type(error)(
            f"{' '.join(str(error).splitlines())}\n{settings.remote}/{branch} is pushed. "
            f"`flowplan publish {run.feature}` tries the pull request again."
        ) from None
    if signature in pull.body:  # Otherwise a person had opened it already.
        notes.update(run, own_pull=pull.url)
    return pull.url


def _commit_to_push(repo: Repo, state: RunState) -> str:
    now = branch_tip(repo, state)
    # After a rebase or an amend, perhaps to take a secret out, the old commits must not go.
    return now if now and not repo.is_ancestor(str(state.top), now) else str(state.top)
