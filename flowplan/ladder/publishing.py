"""Pushing a delivered feature and opening its pull request, behind the two pauses."""

import re
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from flowplan.documents import features
from flowplan.executor import trust
from flowplan.executor.state import RunState
from flowplan.executor.summary import final_checks, phase_rows
from flowplan.git import remotes, trees
from flowplan.git.diffs import parse_diff
from flowplan.ladder import notes, review
from flowplan.ladder.proofs import Standing
from flowplan.project.errors import BadInput, Refused
from flowplan.project.secrets import find_secrets, mask
from flowplan.project.settings import Settings, load_settings
from flowplan.project.templates import render

if TYPE_CHECKING:
    from flowplan.ladder.risk import Risk


@dataclass
class Publication:
    one: Standing
    settings: Settings
    commit: str
    trunk: str
    branch: str
    chosen: bool
    others: list[str]  # The user's own commits that a push would take along.
    risk: "Risk"
    pulled: dict[str, Any]

    @property
    def risk_key(self) -> str:
        return features.fingerprint(f"{self.commit} {self.risk.reasons}")

    @property
    def pauses(self) -> list[str]:
        accepted = notes.read(self.one.run).get("risk") == self.risk_key
        due = {
            "risk": self.risk.level == "high" and not accepted,
            "branch": not self.chosen,
            "settings": bool(self.pulled),
        }
        return [name for name, is_due in due.items() if is_due]

    def text(self) -> str:
        return mask(render("publication", p=self), self.one.run.project)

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
    if not (one.delivery and one.run.history and one.run.state.commit):
        return False
    wanted = one.run.state.settings["push"] and load_settings(one.run.project).push
    settled = (notes.read(one.run).get("published") or {}).get("top") == one.run.state.top
    return bool(wanted) and not settled


def prepare(one: Standing, branch: str | None = None) -> Publication:
    run, repo, settings = one.run, one.run.repo, load_settings(one.run.project)
    if not (one.delivery and run.history and run.state.delivered):
        raise Refused(
            f"{one.feature} is published only from the clone where all its phases and final "
            f"checks passed. Run `flowplan execute-plan {one.feature}` first."
        )
    if not run.state.commit:
        raise BadInput(
            f"{one.feature} was delivered as uncommitted changes, so commit and push it yourself. "
            "`flowplan config push=true` does both from the next run on."
        )
    if not remotes.url(repo, settings.remote):
        raise BadInput(f"There is no remote {settings.remote}. Add it, or set `remote` to another.")
    if branch and (branch.startswith("-") or repo.attempt("check-ref-format", f"x/{branch}").code):
        raise BadInput(f"{branch!r} cannot name a branch. Choose another.")
    default = remotes.default_branch(repo, settings.remote, ask_remote=True)
    trunk = settings.branch or default
    own = run.state.branch if run.state.here and run.state.branch not in (trunk, default) else None
    tracked = own and remotes.upstream(repo, own, settings.remote)
    chosen = (
        branch or notes.read(run).get("branch") or (tracked not in (trunk, default) and tracked)
    )
    commit = _commit_to_push(one)
    outgoing = [commit, "--not", f"--remotes={settings.remote}"]
    pulled = {
        k: v for k, v in trust.unconfirmed(run.project, settings).items() if k in ("remote", "pr")
    }
    return Publication(
        one,
        settings,
        commit,
        trunk,
        chosen or _suggestion(one, settings, own),
        bool(chosen),
        _others(one, outgoing),
        _rate(one, commit, outgoing),
        pulled,
    )


def approve(publication: Publication) -> None:
    run = publication.one.run
    trust.confirm(run.project, publication.pulled)
    notes.update(run, branch=publication.branch, risk=publication.risk_key)
    publication.chosen, publication.pulled = True, {}


def decline(one: Standing) -> None:
    notes.update(one.run, publishing=False, chain=False, published={"top": one.run.state.top})


def pause(publication: Publication) -> None:
    notes.update(publication.one.run, publishing=True)


def publish(publication: Publication) -> dict[str, Any]:
    """Safe to repeat: the push changes nothing, and the open pull request is found again."""
    run, settings, branch = publication.one.run, publication.settings, publication.branch
    repo, remote = run.repo, settings.remote
    notes.update(run, branch=branch)
    if not repo.is_ancestor(publication.commit, f"refs/remotes/{remote}/{branch}"):
        remotes.push(repo, remote, publication.commit, branch)
    own = run.state.branch
    if (
        run.state.here
        and own
        and own != publication.trunk
        and not remotes.upstream(repo, own, remote)
    ):
        repo.attempt("branch", f"--set-upstream-to={remote}/{branch}", "--", own)
    url = None
    if settings.pr and branch != publication.trunk:
        from flowplan.forges.locate import forge_for_remote

        state = _plan_runs(publication.one)[0]
        title = mask(state.plan.title or run.feature, run.project)
        forge = forge_for_remote(str(remotes.url(repo, remote)))
        body = _description(publication, state)
        url = forge.ensure_pull(branch, publication.trunk, title, body, settings.pr_draft).url
    notes.update(run, publishing=False, published={"top": run.state.top, "pull": url})
    return publication.as_json() | {"pushed": publication.commit, "pull_request": url}


def published_text(result: dict[str, Any]) -> str:
    pushed = f"Pushed to {result['remote']}/{result['branch']} ({result['risk']['level']} risk)."
    others = "".join(f"\n  with your own commit {line}" for line in result["other_commits"][:10])
    pull = f"\nPull request: {result['pull_request']}" if result["pull_request"] else ""
    return pushed + others + pull


def _plan_runs(one: Standing) -> list[RunState]:
    """The last plan's run, and the rounds of fixes after it."""
    runs = [state for state in one.run.history if state.ending == "closed"]
    return runs[max((n for n, state in enumerate(runs) if state.kind == "plan"), default=0) :]


def _commit_to_push(one: Standing) -> str:
    state, repo = one.run.state, one.run.repo
    name = state.branch if state.here else state.kept_on and state.kept_on[0]
    now = repo.resolve(f"refs/heads/{name}")
    # After a rebase or an amend, perhaps to take a secret out, the old commits must not go.
    return now if now and not repo.is_ancestor(str(state.top), now) else str(state.top)


def _suggestion(one: Standing, settings: Settings, own: str | None) -> str:
    if not settings.remote_branch_pattern:
        return own or f"flowplan/{features.slug_for(one.feature)}"
    ticket = re.search(r"[A-Z][A-Z0-9]+-\d+", f"{own} {_plan_runs(one)[0].plan.title}")
    values = {
        "slug": features.slug_for(one.feature),
        "ticket": ticket[0] if ticket else features.slug_for(one.feature),
        "user": features.slug_for(one.run.repo.ask("config", "user.name") or "user"),
    }
    return re.sub(r"\{(slug|ticket|user)\}", lambda m: values[m[1]], settings.remote_branch_pattern)


def _others(one: Standing, outgoing: list[str]) -> list[str]:
    ours = rf"^(Flowplan: |docs: \w+ |fix: pass the final checks of ){re.escape(one.feature)}(,|$)"
    entries = one.run.repo.paths("log", "--format=%h %s%n%B", *outgoing)
    return [entry.split("\n")[0] for entry in entries if not re.search(ours, entry, re.MULTILINE)]


def _rate(one: Standing, commit: str, outgoing: list[str]) -> "Risk":
    from flowplan.ladder.risk import rate

    repo, project, state = one.run.repo, one.run.project, _plan_runs(one)[0]
    secrets = []
    for entry in repo.run(
        "log", "-p", "--cc", *trees.PLAIN_DIFF, "--format=%x00%h%n%B", *outgoing
    ).split("\0"):
        name, _, rest = entry.partition("\n")
        texts = {file.path: "\n".join(line for _, line in file.added) for file in parse_diff(rest)}
        texts["the message"] = rest.partition("\ndiff --")[0]
        secrets += [
            f"{kind} in {path} (commit {name})"
            for path, text in texts.items()
            for kind in find_secrets(text, project)
        ]
    rows = phase_rows(one.run, state)
    return rate(
        parse_diff(trees.diff(repo, state.start, commit)),
        secrets=secrets,
        unchecked=[task for row in rows if row["status"] == "done" for task in row["unchecked"]],
        open_findings=[(finding.id, finding.severity) for finding in review.open_findings(one)],
    )


def _description(publication: Publication, state: RunState) -> str:
    one = publication.one
    text = render(
        "pull_request",
        plan=state.plan,
        rows=phase_rows(one.run, state),
        state=state,
        final=final_checks(one.run.state),
        findings=review.open_findings(one),
        p=publication,
    )
    return mask(text, one.run.project)
