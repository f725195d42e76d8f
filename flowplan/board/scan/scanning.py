"""One scan: gathers problems from its sources, and files those that are new in one write."""

import textwrap
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from flowplan.board import claims, editing, todo
from flowplan.board.card import Card
from flowplan.board.draft import Draft
from flowplan.board.scan import checks, comments, findings
from flowplan.board.scan.problems import CHECKS, Problem, match, source_of
from flowplan.board.store import Store
from flowplan.documents.features import LOCAL
from flowplan.executor.ownership import refuse_agents
from flowplan.executor.run import Run
from flowplan.git import remotes
from flowplan.ladder.driver import Screen
from flowplan.project.errors import Exit, FlowError
from flowplan.project.setting_keys import AGENT_KEYS
from flowplan.project.settings import load_settings

MOST_FOR_A_CHECK = 10  # One broken import can fail a thousand tests.
_MOST_TOLD = 300  # Of the cards that an agent is told of.


@dataclass
class Report:
    dry_run: bool
    filed: list[dict[str, Any]] = field(default_factory=list)
    reopened: list[dict[str, Any]] = field(default_factory=list)
    still_there: list[dict[str, Any]] = field(default_factory=list)  # Though their card is closed.
    gone: list[dict[str, Any]] = field(default_factory=list)  # Though their card is open.
    known: int = 0
    dismissed: int = 0
    left: int = 0  # New, but over a limit.
    checks: dict[str, str] = field(default_factory=dict)
    queued: bool = False
    warnings: list[str] = field(default_factory=list)
    code: int = Exit.OK


class Scan:
    def __init__(self, store: Store, screen: Screen, *, yes: bool = False) -> None:
        self.store, self.project = store, store.project
        self.settings = load_settings(self.project)
        self.run = Run(self.project, f"{LOCAL}scan")
        self.scout = findings.Scout(self.project, screen, yes=yes)
        self.head = self.run.repo.resolve("HEAD")
        self.problems: list[Problem] = []
        self.whole: set[str] = set()  # The sources whose every problem is among those.

    def scan(self, sources: set[str], limit: int, *, dry_run: bool, focus: str = "") -> Report:
        """`sources` are of todos, checks, reviews and agent."""
        self.report = report = Report(dry_run)
        self._require_leave(sources)
        masker = self.store.masker
        if "checks" in sources:
            self._run_checks()
        if "reviews" in sources:
            self.problems += findings.of_reviews(self.project, masker)
            self.whole.add("review")
        if "todos" in sources:
            found, unread = comments.problems(self.project, masker)
            self.problems += found
            self.whole.add("todo")
            report.warnings += unread
        if "agent" in sources:
            self._ask_agent(limit, focus)
        view = self.store.read()
        report.warnings += view.notices
        self._settle(view.board, limit)
        return report

    def _require_leave(self, sources: set[str]) -> None:
        keys = [f"commands.{name}" for name in ("setup", *CHECKS)] + ["worktree_links"]
        keys = keys * ("checks" in sources) + list(AGENT_KEYS) * ("agent" in sources)
        if self.scout.yes or "agent" in sources:
            refuse_agents(self.project, "confirm settings or start another agent")
        self.scout.confirm_settings(tuple(keys))

    def _run_checks(self) -> None:
        report, screen = self.report, self.scout.screen
        if not (self.head and any(map(self.settings.commands.get, CHECKS))):
            cause = (
                "commands.lint, .build and .test are unset" if self.head else "nothing is committed"
            )
            return report.warnings.append(f"No check was run: {cause}.")
        if self.run.repo.run("status", "--porcelain", "--untracked-files=no"):
            report.warnings.append("The checks ran on HEAD, without your uncommitted changes.")
        done = checks.run_all(self.run, self.settings, self.head, self.store.masker, screen.say)
        self.problems += done.problems
        self.whole |= done.whole
        report.checks = {name: self.store.masker.mask(said) for name, said in done.results.items()}
        if any(said.startswith("not run") for said in done.results.values()):
            report.code = Exit.FAILED
        return None

    def _ask_agent(self, limit: int, focus: str) -> None:
        """If it fails, what the other sources found is still filed."""
        cards = sorted(
            self.store.read().board.cards.values(),
            key=lambda card: (source_of(card) != "agent", not card.archived, -card.created),
        )
        told = [
            f"{'dismissed' if card.archived else card.progress}: {card.title}"
            + (f" ({card.links['file']})" if "file" in card.links else "")
            for card in cards
        ]
        told += [f"open: {one.title} ({one.file})" for one in self.problems if one.source != "todo"]
        facts = {"known": list(dict.fromkeys(told))[:_MOST_TOLD], "limit": limit, "focus": focus}
        try:
            self.problems += self.scout.look(self.run, self.store.masker, **facts)
        except FlowError as error:
            self.report.warnings.append(str(error))
            self.report.code = error.code

    def _settle(self, board: Draft, limit: int) -> None:
        report, top = self.report, self.project.checkout
        pairs = match(self.problems, board.cards, lambda file: (top / file).exists())
        for problem, card in pairs:
            if card and card.archived:
                report.dismissed += 1
            elif card and card.state == "done" and self._has_come_back(problem, card):
                self._bring_back(problem, card)
            elif card and card.state == "done" and problem.source in ("todo", *CHECKS):
                report.still_there.append(_row(problem, card))
            elif card:
                report.known += 1
        seen = {card.id for _, card in pairs if card}
        report.gone = [
            {"id": card.id, "name": card.name, "title": card.title}
            for card in board.live()
            if source_of(card) in self.whole and card.id not in seen
            if board.column(card) == "todo"
            if Path(card.links.get("file", "")).is_relative_to(self.project.prefix)
        ]
        new = [problem for problem, card in pairs if not card]
        report.left = len(new) - len(chosen := _most_pressing(new, limit))
        self._file(chosen)

    def _file(self, problems: list[Problem]) -> None:
        if self.report.dry_run or not problems:
            self.report.filed = [_row(problem, None) for problem in problems]
            return
        cards = [
            {"key": one.key, "title": one.title, "priority": one.priority, "body": one.body}
            | {"links": {"file": one.file.encode(errors="replace").decode()}}
            for one in problems
        ]
        outcome = self.store.write(editing.create_all, cards)
        ours = {card.id: card for card in outcome.cards}  # Another clone may have come first.
        self.report.filed = [_row(one, ours[one.key]) for one in problems if one.key in ours]
        self.report.known += len(problems) - len(ours)
        self.report.queued = outcome.queued

    def _bring_back(self, problem: Problem, card: Card) -> None:
        try:
            if not self.report.dry_run:
                self.store.write(_reopen, card.id, problem.body, f"It fails at {self.head:.12}.")
            self.report.reopened.append(_row(problem, card))
        except FlowError as error:  # Offline, new cards can still be queued.
            self.report.warnings.append(f"{card.name} fails again, but was not reopened: {error}")

    def _has_come_back(self, problem: Problem, card: Card) -> bool:
        """Only a check proves that, and only on code that ought to hold the card's fix by now."""
        repo, remote, links = self.run.repo, self.settings.remote, card.links
        if problem.source not in CHECKS or links.get("pr_state") in ("open", "draft"):
            return False

        def tips(branch: str) -> list[str]:
            names = (f"refs/heads/{branch}", f"refs/remotes/{remote}/{branch}")
            return [tip for tip in map(repo.resolve, names) if tip]

        fixes = tips(links["branch"]) if "branch" in links and "pr_state" not in links else []
        if fixes and not any(repo.is_ancestor(tip, "HEAD") for tip in fixes):
            return False
        trunk = tips(self.settings.branch or remotes.default_branch(repo, remote)) or ["HEAD"]
        forks = filter(None, (repo.ask("merge-base", tip, "HEAD") for tip in trunk))
        made = (repo.run("log", "-1", "--no-show-signature", "--format=%ct", at) for at in forks)
        return max(map(int, made), default=0) > card.updated


def _most_pressing(problems: list[Problem], limit: int) -> list[Problem]:
    taken: Counter[str] = Counter()
    chosen = []
    for problem in sorted(problems, key=lambda problem: problem.priority):
        taken[problem.source] += 1
        if problem.source not in CHECKS or taken[problem.source] <= MOST_FOR_A_CHECK:
            chosen.append(problem)
    return chosen[:limit]


def _reopen(board: Draft, key: str, fresh_body: str, reason: str) -> None:
    """With an item to play, if the first was ticked."""
    if board.cards[key].state == "done":
        [item] = (fresh := todo.parse(fresh_body)).open(todo.BOT)
        again = f"{item.text}\n{reason}\n{textwrap.dedent(fresh.details(item))}"
        claims.reopen(board, key, reason, again)


def _row(problem: Problem, card: Card | None) -> dict[str, Any]:
    return {
        "id": card.id if card else problem.key,
        "name": card.name if card else "",
        **{name: getattr(problem, name) for name in ("title", "source", "priority", "file")},
    }
