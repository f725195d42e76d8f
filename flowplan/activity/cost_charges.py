"""Every request on record, once, with its price and what it was for."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from flowplan.activity import cost_cache, prices, reported, transcripts
from flowplan.activity.ledger import Ledger, Work
from flowplan.activity.transcripts import Transcript
from flowplan.activity.usage import Message, Tokens
from flowplan.project.known import known_projects
from flowplan.project.layout import Project


class Charge(NamedTuple):
    message: Message
    usd: float | None
    project: str
    session: str
    work: Work | None


def charges(project: Project | None) -> Iterator[Charge]:
    """With None, every project's."""
    ledger_of = functools.cache(Ledger)
    begun: dict[tuple[str, str | None], Work | None] = {}

    @functools.cache
    def owner(folder: Path) -> tuple[str, Ledger | None]:
        if found := transcripts.project_of(folder):
            return str(found.root), ledger_of(found)
        return str(transcripts.outside_worktree(folder)), None

    found = transcripts.find(project)
    for message, transcript in _requests(found):
        name, ledger = owner(transcript.folder)
        session = message.session or transcript.session
        work = ledger.work_at(session, transcript.agent, message.at) if ledger else None
        if message.prompt_id:
            # A stage is over once its document is accepted, but the reply that says so is its own.
            turn = message.prompt_id, transcript.agent
            work = begun[turn] = work or begun.get(turn)
        yield Charge(message, prices.price(message), name, session, work)
    on_record = {transcript.session for transcript in found}  # Claude Code, behind its ACP adapter.
    for one in [project] if project else known_projects():
        for said in reported.turns(one):
            if (session := said["session"]) not in on_record:
                message = Message("", said["at"], said["model"] or "unknown", Tokens())
                work = Work(*(said[key] for key in Work._fields))
                yield Charge(message, said["usd"], str(one.root), session, work)


def _requests(found: list[Transcript]) -> Iterator[tuple[Message, Transcript]]:
    """Each message with its fullest usage, and the transcript that it was first written to."""
    on_disk = {path.stem for path in transcripts.config_folder().glob("projects/*/*.jsonl")}
    elsewhere = on_disk - {transcript.session for transcript in found}
    fullest: dict[str, Message] = {}
    source: dict[str, Transcript] = {}
    # A sub-agent may repeat its parent's messages, so conversations come first.
    found = sorted(found, key=lambda transcript: transcript.agent is not None)
    read = cost_cache.read_all([transcript.path for transcript in found])
    for transcript, messages in zip(found, read, strict=True):
        for message in messages:
            key = message.id
            if key not in source or source[key].session != message.session == transcript.session:
                source[key] = transcript
            if key not in fullest or message.tokens.total > fullest[key].tokens.total:
                fullest[key] = message
    for key, message in fullest.items():
        if message.session not in elsewhere:  # Forked from another project, where it counts.
            yield message, source[key]
