"""`gh-sync`: brings a card's issue to the phase that the card has reached."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from flowplan.board import deck, editing, todo
from flowplan.board.card import Card
from flowplan.board.github import front_matter, home
from flowplan.board.store import Store
from flowplan.documents.features import fingerprint
from flowplan.forges import github_issues as issues
from flowplan.forges.github import GitHub
from flowplan.forges.github_issues import Issue, Reference
from flowplan.project.errors import BadInput, FlowError, NotFound, Refused
from flowplan.project.locks import locked
from flowplan.project.templates import render

CREATED, BOT_DONE, HUMAN_DONE = PHASES = ("created", "bot-done", "human-done")
_DRAFT, _BOT, _REVIEW, _DONE = (f"flowdeck:{name}" for name in ("draft", "bot", "review", "done"))
_LABEL = {CREATED: _DRAFT, BOT_DONE: _REVIEW, HUMAN_DONE: _DONE}
_REMOVED = {CREATED: (), BOT_DONE: (_DRAFT, _BOT), HUMAN_DONE: (_DRAFT, _BOT, _REVIEW)}
_COLOURS = {_DRAFT: "c5def5", _REVIEW: "fbca04", _DONE: "0e8a16"}
_GREY = "ededed"


@dataclass
class Synced:
    card: str
    issue: str
    phase: str
    dry_run: bool
    url: str = ""
    steps: list[str] = field(default_factory=list)  # What was done, or would be.
    warnings: list[str] = field(default_factory=list)


def phase_of(card: Card, text: todo.Todo) -> str:
    """Work that has not been done is never reported or closed, whatever HUMAN's boxes say."""
    ticked = {item.section for item in text.items if item.done}
    waiting = {item.section for item in text.items if not item.done} & {todo.BOT, todo.HUMAN}
    if card.progress == "done" or (todo.HUMAN in ticked and not waiting):
        return HUMAN_DONE
    stopped = todo.BOT not in waiting or todo.HUMAN in waiting
    return BOT_DONE if card.progress == "review" or (todo.BOT in ticked and stopped) else CREATED


def sync(
    store: Store,
    which: str,
    *,
    phase: str = "",
    create: bool = True,
    dry_run: bool = False,
    yes: bool = False,
) -> Synced:
    if phase and phase not in PHASES:
        raise BadInput(f"There is no phase {phase!r}. Use {', '.join(PHASES)}.")
    if not dry_run:
        home.require_person(store.project, "post to GitHub", yes)
    job = _Sync(store, _card(store, which), home.github(store.project))
    if not (job.target.number or create):
        raise NotFound(
            f"{job.card.name} has no issue yet, and --no-create was given. Drop that, or name "
            "one in its front matter: `github_issue: OWNER/REPO#N`."
        )
    return job.foresee(phase) if dry_run else job.carry_out(phase)


def issue_of(card: Card, text: str, github: GitHub) -> Reference:
    """What its text says comes first. The board knows of an issue that a teammate made for it."""
    named, linked = front_matter.issue(text), card.links.get("issue", "")
    target = issues.reference(github, named or linked)
    if linked and not target.number:
        known = issues.reference(github, linked)
        return known if known.full_name.lower() == target.full_name.lower() else target
    return target


def _card(store: Store, which: str) -> Card:
    view = store.read()
    try:
        card = view.board.find(str(Path(which).resolve()) if Path(which).is_file() else which)
    except NotFound as error:  # One that cannot be read is not on the board.
        raise NotFound("\n".join([*view.notices[:1], str(error)])) from None
    if card.source and not card.file:
        raise BadInput(f"{card.name} has no text to sync here: it is kept in {card.source}.")
    return card


class _Sync:
    def __init__(self, store: Store, card: Card, github: GitHub) -> None:
        self.store, self.card, self.home = store, card, github
        text = home.text_of(store, card)
        self.target = issue_of(card, text, github)
        if card.file and not self.target.number:  # Better refused before there is an issue.
            front_matter.with_issue(text, f"{self.target}#1")
        self.labels = [store.masker.mask(name) for name in front_matter.labels(text)]
        self.body = self._public(front_matter.without(text))
        self.items = todo.parse(self.body)
        # Two repositories may each have a card of this name, and file issues in a third.
        place = f"{github.owner}/{github.name}" if github.owner else store.project.checkout.name
        self.key = fingerprint(f"{place.lower()} {card.id}")

    def foresee(self, forced: str) -> Synced:
        result = self._begin(forced, dry_run=True)
        phase, steps = result.phase, result.steps
        if not self.target.number:
            steps.append(f"open an issue: {self._public(self.card.title)}")
            steps.append(f"write its number to {self.card.file or 'the card'}")
        steps += ["post the report, unless it is there"] * (phase == BOT_DONE)
        steps += _label_steps([_LABEL[phase], *self.labels], list(_REMOVED[phase]))
        steps += ["close the issue"] * (phase == HUMAN_DONE)
        return result

    def carry_out(self, forced: str) -> Synced:
        result = self._begin(forced, dry_run=False)
        lock = self.store.folder / "issues" / self.key
        with locked(lock):
            issue = self._issue(result, first_asked=lock.stat().st_mtime)
            later = (_LABEL[phase] for phase in PHASES[PHASES.index(result.phase) + 1 :])
            if not forced and (ahead := set(later) & set(issue.labels)):
                result.warnings.append(
                    f"The issue is at {min(ahead)} already. --phase {result.phase} overrides that."
                )
                return result
            if result.phase == BOT_DONE:
                self._report(result)
            self._label(result, issue)
            if result.phase == HUMAN_DONE and issue.open:
                issues.close(self.target)
                result.steps.append("close the issue")
        return result

    def _begin(self, forced: str, dry_run: bool) -> Synced:
        found = phase_of(self.card, self.items) if self.target.number else CREATED
        return Synced(self.card.id, str(self.target), forced or found, dry_run)

    def _issue(self, result: Synced, first_asked: float) -> Issue:
        card, repository = self.card, self.target.repository
        if self.target.number:
            issue = issues.get(self.target)
        else:
            mark, title = f"<!-- flowplan card: {self.key} -->", self._public(card.title)
            issue, is_new = issues.create(repository, mark, first_asked, title, self.body)
            result.steps += [f"open an issue: {title}"] * is_new
        self.target = issues.reference(repository, issue.url)  # It may have been transferred.
        result.issue, result.url = str(self.target), issue.url
        if card.file:
            deck.change(self.store.project, card.file, lambda text: self._numbered(text, result))
        try:
            self.store.write(editing.link, card.id, {"issue": issue.url})
        except FlowError as error:
            result.warnings.append(f"The board does not know of the issue yet: {error}")
        return issue

    def _numbered(self, text: str, result: Synced) -> str:
        named = front_matter.issue(text)
        if named and issues.reference(self.home, named).url.lower() == self.target.url.lower():
            return text
        result.steps.append(f"write its number to {self.card.file}")
        return front_matter.with_issue(text, str(self.target))

    def _report(self, result: Synced) -> None:
        """One for each set of finished items."""
        text = self.items
        done = [item for item in text.items if item.section == todo.BOT and item.done]
        mark = f"<!-- flowplan report: {self.key} {fingerprint(str(sorted(i.key for i in done)))}"
        links = {name: self._public(self.card.links.get(name, "")) for name in ("pr", "branch")}
        report = render("issue_report", text=text, done=done, **links)
        if self.target.repository.comment(self.target.number, report, f"{mark} -->"):
            result.steps.append("post the report")

    def _label(self, result: Synced, issue: Issue) -> None:
        has = {name.lower() for name in issue.labels}
        add = [name for name in (_LABEL[result.phase], *self.labels) if name.lower() not in has]
        remove = [name for name in _REMOVED[result.phase] if name in has]
        try:
            issues.relabel(self.target, {name: _COLOURS.get(name, _GREY) for name in add}, remove)
            result.steps += _label_steps(add, remove)
        except (Refused, NotFound) as error:  # Anyone may open an issue, but few may label one.
            result.warnings.append(f"The labels were not set: {error}")

    def _public(self, text: str) -> str:
        """On GitHub, `@to:sam` would call on a stranger named `to`."""
        return re.sub(r"(?<![\w`])@to:[\w.@+'-]*\w", r"`\g<0>`", self.store.masker.mask(text))


def _label_steps(add: list[str], remove: list[str]) -> list[str]:
    changes = (("add", add), ("remove", remove))
    return [f"{verb} labels: {', '.join(names)}" for verb, names in changes if names]
