"""What a push would send and where, how risky it is, and what a person must decide first."""

import re
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from flowplan.documents import features
from flowplan.executor import trust
from flowplan.executor.state import RunState
from flowplan.executor.summary import phase_rows
from flowplan.git import remotes, trees
from flowplan.git.diffs import FileDiff, parse_diff
from flowplan.git.outgoing import Outgoing
from flowplan.git.repo import Repo
from flowplan.ladder import notes, verdict
from flowplan.ladder.proofs import Standing
from flowplan.project.secrets import mask
from flowplan.project.settings import Settings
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
        return plan_runs(self.one)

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
        now = branch_tip(repo, self.runs[-1])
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
            open_findings=[(found.id, found.severity) for found in verdict.open_findings(self.one)],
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


def plan_runs(one: Standing) -> list[RunState]:
    """The run that delivered the newest plan in this clone, and the rounds of fixes after it."""
    runs = [state for state in one.run.history if state.ending == "closed"]
    if one.is_errand:
        return runs[-1:] if runs and runs[-1] is one.run.state else []
    plans = [number for number, state in enumerate(runs) if state.kind == "plan"]
    return runs[plans[-1] if plans else 0 :] if one.delivery else []


def branch_tip(repo: Repo, state: RunState) -> str | None:
    name = state.branch if state.here else state.kept_on and state.kept_on[0]
    return repo.resolve(f"refs/heads/{name}") if name else None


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
