"""Pushing a delivered feature and opening its pull request, behind the two pauses."""

import re
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from flowplan.documents import features
from flowplan.executor import trust
from flowplan.executor.state import RunState
from flowplan.executor.summary import final_checks, phase_rows
from flowplan.git import remotes, trees
from flowplan.git.diffs import FileDiff, parse_diff
from flowplan.git.outgoing import Outgoing
from flowplan.git.repo import Repo
from flowplan.ladder import notes, review
from flowplan.ladder.proofs import Standing
from flowplan.project.errors import BadInput, FlowError, Refused
from flowplan.project.secrets import mask
from flowplan.project.settings import Settings, load_settings
from flowplan.project.templates import render

if TYPE_CHECKING:
    from flowplan.ladder.risk import Risk


@dataclass
class Publication:
    one: Standing
    settings: Settings
    remote: remotes.Survey
    outgoing: Outgoing
    asked_for: str | None  # A branch that the user named just now.

    @cached_property
    def runs(self) -> list[RunState]:
        return _plan_runs(self.one)

    @property
    def trunk(self) -> str:
        return self.settings.branch or self.remote.default

    @property
    def own_branch(self) -> str | None:
        """The local branch that the work was done on, unless that is the trunk."""
        last = self.runs[-1]
        shared = last.branch in (self.trunk, self.remote.default)
        return last.branch if last.here and not shared else None

    @cached_property
    def chosen(self) -> str | None:
        repo, remote, own = self.one.run.repo, self.settings.remote, self.own_branch
        earlier = notes.read(self.one.run).get("branches", {}).get(remote)
        lookups = (remotes.remembered, remotes.upstream)
        known = [lookup(repo, own, remote) for lookup in lookups] if own else []
        usable = [name for name in known if name not in (self.trunk, self.remote.default)]
        last = self.runs[-1]
        # An errand's branch was made for it. What else would go along is for a person to see.
        if last.errand and last.kept_on and not (last.here or self.others):
            usable.append(last.kept_on[0])
        return next(filter(None, [self.asked_for, earlier, *usable]), None)

    @cached_property
    def branch(self) -> str:
        return self.chosen or _suggestion(self)

    @property
    def opens_pull(self) -> bool:
        return bool(self.settings.pr) and self.branch != self.trunk

    @cached_property
    def others(self) -> list[str]:
        """The user's own commits that a push would take along."""
        project = self.one.run.project
        return [mask(line, project) for line in self.outgoing.others(self.one.feature)]

    @property
    def rewritten(self) -> bool:
        return not self.outgoing.repo.is_ancestor(self.runs[-1].tip, self.outgoing.commit)

    @cached_property
    def left_behind(self) -> int:
        """How many commits the user has made on top since."""
        repo = self.one.run.repo
        now = _branch_tip(repo, self.runs[-1])
        return int(repo.run("rev-list", "--count", f"{self.outgoing.commit}..{now}")) if now else 0

    @cached_property
    def unconfirmed(self) -> dict[str, Any]:
        """Settings that git or an edit has changed, and that no person here has agreed to."""
        project, approved = self.one.run.project, self.runs[-1].settings
        pulled, agreed = trust.unconfirmed(project, self.settings), trust.confirmed(project)
        now = {"remote": self.settings.remote, "pr": self.settings.pr}
        return {
            key: value
            for key, value in now.items()
            if value and (key in pulled or value not in (approved[key], agreed.get(key)))
        }

    @cached_property
    def files(self) -> list[FileDiff]:
        run = self.one.run
        base = self.outgoing.base(self.runs[0].start, self.remote.heads.get(self.trunk))
        documents = f":(exclude,literal){run.project.prefix / 'flow'}"
        return parse_diff(trees.diff(run.repo, base, self.outgoing.commit, documents))

    @cached_property
    def risk(self) -> "Risk":
        from flowplan.ladder.risk import rate  # Its many patterns would slow `status` down.

        run = self.one.run
        rows = phase_rows(run, self.runs[0])
        risk = rate(
            self.files,
            secrets=self.outgoing.secrets(run.project),
            unchecked=[
                task for row in rows if row["status"] == "done" for task in row["unchecked"]
            ],
            open_findings=[(found.id, found.severity) for found in review.open_findings(self.one)],
        )
        # What has not passed goes only on a person's word.
        gaps = [f"Phase {row['id']} was skipped" for row in rows if row["status"] == "skipped"]
        gaps += ["The branch was rewritten after its checks ran"] * self.rewritten
        reasons = [mask(reason, run.project) for reason in (*gaps, *risk.reasons)]
        return replace(risk, level="high" if gaps else risk.level, reasons=reasons)

    @property
    def risk_key(self) -> str:
        """Accepting a risk covers this code for these reasons, and nothing that comes later."""
        return features.fingerprint("".join([*(f.text for f in self.files), *self.risk.reasons]))

    @property
    def pauses(self) -> list[str]:
        accepted = notes.read(self.one.run).get("risk") == self.risk_key
        due = {
            "risk": self.risk.level == "high" and not accepted,
            "branch": not self.chosen,
            "settings": bool(self.unconfirmed),
        }
        return [name for name, is_due in due.items() if is_due]

    def text(self) -> str:
        return render("publication", p=self)

    def digest(self) -> str:
        """Of what would go, and where. A branch named in the approval is the person's word."""
        url = remotes.url(self.one.run.repo, self.settings.remote)
        where = (url, replace(self, asked_for=None).branch, self.settings.pr, self.trunk)
        what = (self.outgoing.commit, self.others, self.risk_key, self.unconfirmed)
        return features.fingerprint(repr((where, what)))

    def shown(self) -> dict[str, Any]:
        """What a person decides on. It is kept with a pause, since making it needs the remote."""
        return self.as_json() | {
            "seen": self.digest(),
            "pull_against": self.trunk if self.settings.pr else None,
            "files": len(self.files),
            "left_behind": self.left_behind,
            "unconfirmed": self.unconfirmed,
        }

    def as_json(self) -> dict[str, Any]:
        return {
            "remote": self.settings.remote,
            "branch": self.branch,
            "risk": asdict(self.risk),
            "other_commits": self.others,
            "pauses": self.pauses,
        }


def is_due(one: Standing) -> bool:
    """Publishing by itself needs push=true now, and also when the run was approved."""
    runs = _plan_runs(one)
    if not (runs and runs[-1].commit and runs[-1].settings["push"]):
        return False
    if one.is_errand and runs[-1].top == runs[-1].start:
        return False  # Nothing changed.
    too_early = one.chained and one.due != "done"  # Autopilot publishes after the review.
    settled = notes.read(one.run).get("settled") == runs[-1].top
    return bool(load_settings(one.run.project).push) and not (too_early or settled)


def prepare(one: Standing, branch: str | None = None) -> Publication:
    """Sends nothing, and writes nothing."""
    settings, runs = load_settings(one.run.project), _plan_runs(one)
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
    top = _plan_runs(one)[-1].top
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
        findings=review.open_findings(publication.one),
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


def _plan_runs(one: Standing) -> list[RunState]:
    """The run that delivered the newest plan in this clone, and the rounds of fixes after it."""
    runs = [state for state in one.run.history if state.ending == "closed"]
    if one.is_errand:
        return runs[-1:] if runs and runs[-1] is one.run.state else []
    plans = [number for number, state in enumerate(runs) if state.kind == "plan"]
    return runs[plans[-1] if plans else 0 :] if one.delivery else []


def _branch_tip(repo: Repo, state: RunState) -> str | None:
    name = state.branch if state.here else state.kept_on and state.kept_on[0]
    return repo.resolve(f"refs/heads/{name}") if name else None


def _commit_to_push(repo: Repo, state: RunState) -> str:
    now = _branch_tip(repo, state)
    # After a rebase or an amend, perhaps to take a secret out, the old commits must not go.
    return now if now and not repo.is_ancestor(str(state.top), now) else str(state.top)


def _suggestion(publication: Publication) -> str:
    one, own = publication.one, publication.own_branch
    if one.is_errand and not (last := publication.runs[-1]).here and last.kept_on:
        own = last.kept_on[0]
    slug = one.feature if features.is_slug(one.feature) else features.slug_for(one.feature)
    if not (pattern := publication.settings.remote_branch_pattern):
        return own or f"flowplan/{slug}"
    request = notes.read(one.run).get("request")
    ticket = re.search(r"\b[A-Z][A-Z0-9]+-\d+", f"{own} {request} {publication.runs[0].plan.title}")
    values = {
        "slug": slug,
        "ticket": ticket[0] if ticket else slug,
        "user": features.slug_for(one.run.repo.ask("config", "user.name") or "user"),
    }
    return re.sub(r"\{(slug|ticket|user)\}", lambda match: values[match[1]], pattern)
