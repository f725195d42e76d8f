"""A card's branch and pull request, on GitHub or Azure DevOps."""

from flowplan.board import editing
from flowplan.board.card import FEATURE, Card
from flowplan.board.draft import Draft
from flowplan.board.github import home
from flowplan.board.store import Outcome, Store
from flowplan.board.todo import BOT, parse
from flowplan.documents.features import slug_for
from flowplan.forges.addresses import page_address
from flowplan.forges.forge import PullStatus
from flowplan.forges.locate import forge_for_pull, forge_for_remote
from flowplan.git import remotes
from flowplan.git.outgoing import Outgoing
from flowplan.git.repo import Repo
from flowplan.project.errors import (
    BadInput,
    FlowError,
    LimitReached,
    NotFound,
    NotSignedIn,
    Refused,
    ServiceDown,
)
from flowplan.project.settings import load_settings
from flowplan.project.templates import render

_FETCH_SECONDS = 60
_UNANSWERED = (NotSignedIn, LimitReached, ServiceDown)  # Which says nothing against the address.


def links_for(store: Store, text: str) -> tuple[dict[str, str], list[str]]:
    """For a pull request's address or number; and a warning, if its state cannot be had now."""
    if (number := text.strip().removeprefix("#")).isdecimal():
        return _links(forge_for_remote(home.remote_url(store.project)).status(int(number))), []
    forge, found = forge_for_pull(text)
    try:
        return _links(forge.status(found)), []
    except _UNANSWERED as error:
        url = page_address(text, "The pull request").url()
        return _links(PullStatus(url, "")), [f"Its state is unknown: {error}"]


def link(store: Store, which: str, text: str) -> Outcome:
    links, warnings = links_for(store, text)
    outcome = store.write(editing.link, which, links)
    outcome.board.warnings += warnings
    return outcome


def refresh(store: Store, which: str = "") -> tuple[Outcome, list[str]]:
    """One card, or all whose pull request may still change. Returns the ids of those read."""
    board = store.read().board
    cards = [card for card in board.live() if card.links.get("pr") and _may_change(card)]
    if which and "pr" not in (cards := [board.find(which)])[0].links:
        raise NotFound(f"{cards[0].name} has no pull request. Give its address, or use `open-pr`.")
    fresh, errors = {}, {}
    for card in cards:
        try:
            forge, number = forge_for_pull(card.links["pr"])
            fresh[card.id] = card.links["pr"], _links(forge.status(number))
        except FlowError as error:
            errors[card.name] = error
            if isinstance(error, ServiceDown | LimitReached):  # The rest would only wait as long.
                break
    if errors and not fresh:
        raise next(iter(errors.values()))
    outcome = store.write(_update, fresh)
    outcome.board.warnings += [f"{name}: {error}" for name, error in errors.items()]
    return outcome, list(fresh)


def _may_change(card: Card) -> bool:
    state = card.links.get("pr_state")
    return state != "merged" and not (state == "closed" and card.progress == "done")


def _update(board: Draft, fresh: dict[str, tuple[str, dict[str, str]]]) -> None:
    for key, (asked_about, links) in fresh.items():
        if board.cards[key].links.get("pr") == asked_about:  # Else another was linked meanwhile.
            editing.link(board, key, links)


def _links(status: PullStatus) -> dict[str, str]:
    return dict(zip(("pr", "pr_state", "pr_checks", "pr_review"), status, strict=True))


class Publishing:
    """What sends a card's work to the remote. Each step is safe to repeat."""

    def __init__(self, store: Store, which: str, *, yes: bool = False) -> None:
        home.require_person(store.project, "publish", yes)
        self.store, self.settings = store, load_settings(store.project)
        self.card = card = store.read().board.find(which)
        if card.source == FEATURE:
            raise BadInput(f"{card.title} is a feature: use `flowplan publish {card.title}`.")
        self.repo, self.remote = Repo(store.project.checkout), self.settings.remote
        if not remotes.url(self.repo, self.remote):
            raise BadInput(f"There is no remote {self.remote}. Add it, or set `remote` to another.")
        self.survey = remotes.survey(self.repo, self.remote)
        if self.survey.error:
            raise self.survey.error
        self.trunk = self.settings.branch or self.survey.default

    def branch(self) -> Outcome:
        """From the remote's own trunk, so that no local commit is published with it."""
        card = self.card
        name = card.links.get("branch") or "flow/" + (
            _slug(card.id) if card.source else f"{card.num or card.id}-{_slug(card.title)}"
        )
        local = self._local(name)
        if not (self._fetch(name) or local):
            if not (start := self._fetch(self.trunk)):
                raise NotFound(f"{self.remote} has no branch {self.trunk} to start from. Push it.")
            self._push(start, name)
        return self.store.write(editing.link, card.id, {"branch": name})

    def open_pull(self, *, push: bool = False, draft: bool | None = None) -> Outcome:
        card, mask = self.card, self.store.masker.mask
        forge = forge_for_remote(home.remote_url(self.store.project))
        if not (name := card.links.get("branch")):
            raise BadInput(f"{card.name} has no branch. Run `flowplan board branch {card.typed}`.")
        self._bring_up_to_date(name, push)
        items = parse(home.text_of(self.store, card)).items
        work = [item for item in items if item.section == BOT]
        body = mask(render("card_pull_request", card=card, work=work))
        draft = self.settings.pr_draft if draft is None else draft
        pull = forge.ensure_pull(name, self.trunk, mask(card.title), body, draft)
        try:
            status = forge.status(pull.number)
        except FlowError:  # The link matters more.
            status = PullStatus(pull.url, "draft" if pull.draft else "open")
        return self.store.write(editing.link, card.id, _links(status))

    def _bring_up_to_date(self, name: str, push: bool) -> None:
        here, there = self._local(name), self._fetch(name)
        if not (here or there):
            raise NotFound(f"Branch {name} is neither here nor on {self.remote}. Push it first.")
        if not here or (there and self.repo.is_ancestor(here, there)):
            return
        known = [*self.survey.heads.values(), *filter(None, [there])]
        outgoing = Outgoing.beyond(self.repo.with_env(GIT_NO_REPLACE_OBJECTS="1"), here, known)
        if secrets := outgoing.secrets(self.store.project):
            raise Refused(f"{name} holds {secrets[0]}. Take that out of its history first.")
        if not push:
            raise BadInput(
                f"{name} has commits that {self.remote} lacks. Add --push to send them; "
                f"`git log {name} --not --remotes={self.remote}` shows which."
            )
        self._push(here, name)

    def _local(self, name: str) -> str | None:
        """Anyone who can write to the board may have put the name there."""
        if name == self.trunk or self.repo.ask("check-ref-format", "--branch", name) != name:
            raise BadInput(f"{name!r} cannot be the branch of {self.card.name}. Link another.")
        return self.repo.resolve(f"refs/heads/{name}")

    def _fetch(self, name: str) -> str | None:
        fetched = remotes.fetch(self.repo, self.remote, name, _FETCH_SECONDS)
        return self.repo.resolve(f"refs/remotes/{self.remote}/{name}") if fetched else None

    def _push(self, commit: str, name: str) -> None:
        try:
            remotes.push(self.repo, self.remote, commit, name)
        except FlowError as error:  # It may quote a hook's output, and advises on `publish`.
            cause = self.store.masker.mask(str(error)).splitlines()[0]
            raise type(error)(f"{cause}\nPut that right, then run the command again.") from None


def _slug(text: str) -> str:
    return slug_for(text).replace("_", "-")
