"""Looks at a project's agents again and again, reading only what has changed."""

import contextlib
import functools
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from flowplan.activity import approvals, cards, nodes, processes, transcripts, tree
from flowplan.activity.excerpts import excerpt
from flowplan.activity.following import Follower
from flowplan.activity.ledger import Ledger
from flowplan.activity.processes import Claude
from flowplan.activity.transcripts import Transcript
from flowplan.activity.tree import Node, Phase, Tree
from flowplan.project.files import read_json
from flowplan.project.journal import Entry
from flowplan.project.layout import Project
from flowplan.project.secrets import Masker

_MASKER_SECONDS = 5  # Then the env files are read again.


class Observer:
    def __init__(
        self, project: Project, phases: Callable[[float, set[str]], Sequence[Phase]], minutes: float
    ) -> None:
        """`phases` gives those of the runs that are at work, changed since a time, or named."""
        self.project = project
        self.minutes = minutes
        self._phases = phases
        self._ledger = Ledger(project)
        self._followers: dict[str, Follower] = {}
        self._earlier: dict[str, Follower] = {}
        self._pieces: dict[str, list[Path]] = {}
        self._deadline = 0.0
        self._shown: Callable[[str], str] = str
        self._masked_at = float("-inf")

    def look(self, patience: float) -> Tree:
        """Spends at most `patience` seconds on counting what long transcripts hold."""
        found = self.unmasked(patience)
        if time.monotonic() - self._masked_at > _MASKER_SECONDS:
            masker, self._masked_at = Masker(self.project), time.monotonic()
            self._shown = functools.cache(lambda text: excerpt(text, masker))
        return Tree(found.at, tuple(tree.with_texts(node, self._shown) for node in found.agents))

    def unmasked(self, patience: float = 0) -> Tree:
        """Only its numbers and statuses are fit to show."""
        now = time.time()
        since = now - self.minutes * 60
        self._ledger.refresh()
        self._earlier, self._followers = self._followers, {}
        running, own = processes.running(), cards.find(self.project, since)
        # Without phase isolation a conversation goes from phase to phase. The last one shows it.
        owners = {session: card.id for card, _, _ in own for session in card.sessions}
        found = transcripts.find(self.project, since, running.keys() | owners.keys())
        self._deadline = time.monotonic() + patience
        main = {one.session: one for one in found if one.agent is None}
        shown = []
        for card, heard, alive in own:
            paths = [main[s].path for s in card.sessions if s in main and owners[s] == card.id]
            seen = self._seen(card.id, paths) if paths else None
            shown.append(nodes.own_agent(card, heard, alive, seen))
        others = [one for one in found if one.session not in owners]
        shown += self._of_claude_code(others, running, since)
        return tree.grow(shown, self._phases(since, {node.feature for node in shown}), now, since)

    def _of_claude_code(
        self, found: list[Transcript], running: dict[str, Claude], since: float
    ) -> list[Node]:
        by_session: dict[str, list[Node]] = defaultdict(list)
        homes: dict[str, tuple[str, Path]] = {}
        # `/clear` copies the agents' records to the next conversation, so the latest one has them.
        for one in sorted(found, key=lambda one: (one.session in running, _touched(one.path))):
            if one.agent:
                homes[one.agent] = one.session, one.path
                continue
            seen, claude = self._seen(one.session, [one.path]), running.get(one.session)
            work = self._ledger.work_at(one.session, None, time.time())
            if seen.trail.started:
                by_session[one.session].append(nodes.conversation(one.session, seen, claude, work))
            for file in one.path.with_suffix("").glob("subagents/agent-*.meta.json"):
                name = file.name.removesuffix(".meta.json")
                homes[name.removeprefix("agent-")] = one.session, file.with_name(f"{name}.jsonl")
        records = {agent: _record(path) for agent, (_, path) in homes.items()}
        parents = {record.get("parentAgentId") for record in records.values()}
        for agent, (session, path) in homes.items():
            record, claude = records[agent], running.get(session)
            over = not claude or record.get("finished") or record.get("stoppedByUser")
            if over and _touched(path) < since and agent not in parents:
                continue
            seen = self._seen(agent, self._pieces_of(agent, path))
            work = self._ledger.work_at(session, agent, seen.trail.heard)
            by_session[session].append(nodes.sub_agent(agent, session, record, seen, claude, work))
        return [
            node
            for session, family in by_session.items()
            for node in _with_dialog(family, running.get(session))
        ]

    def _pieces_of(self, agent: str, latest: Path) -> list[Path]:
        """Its files in earlier conversations, then the one that it would write to now."""
        if agent not in self._pieces:
            # One that began in this conversation has no earlier file.
            first = next(transcripts.Reader(latest).rows(), {})
            moved = first.get("parentUuid", True) and latest.parent.name == "subagents"
            found = latest.parents[2].glob(f"*/subagents/{latest.name}") if moved else ()
            self._pieces[agent] = sorted(found, key=_touched)
        if latest not in self._pieces[agent]:
            self._pieces[agent].append(latest)
        return self._pieces[agent]

    def _seen(self, key: str, paths: list[Path]) -> nodes.Seen:
        follower = self._earlier.get(key) or Follower(self.project.state / "activity" / "counts")
        self._followers[key] = follower
        follower.catch_up(paths)
        counted = follower.count(self._deadline)
        touched = follower.touched or _touched(paths[-1].with_suffix(".meta.json"))
        return nodes.Seen(follower.trail, touched, follower.calls, follower.tokens, counted)


def _with_dialog(family: list[Node], claude: Claude | None) -> list[Node]:
    if not claude or claude.status != "waiting":
        return family
    calls = {node.id: nodes.open_calls(node) for node in family}
    return nodes.at_dialog(
        family, claude, approvals.held_up(claude, calls, processes.shells(claude))
    )


def _record(transcript: Path) -> Entry:
    with contextlib.suppress(OSError, ValueError, TypeError):
        return read_json(transcript.with_suffix(".meta.json"))
    return {}


def _touched(path: Path) -> float:
    with contextlib.suppress(OSError):
        return path.stat().st_mtime
    return 0
