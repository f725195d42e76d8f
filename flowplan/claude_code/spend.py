"""What a conversation has cost, from its transcript. Hooks are told nothing of that."""

import contextlib
from pathlib import Path

from flowplan.executor.run import Run
from flowplan.project import journal
from flowplan.project.settings import load_settings


def record(run: Run, transcript: str, offset: int = 0) -> None:
    """Only under a budget, since loading the prices takes longer than the rest of a hook."""
    if load_settings(run.project).budget_usd is None:
        return
    from genai_prices import Usage, calc_price

    rows, _ = journal.read_from(Path(transcript), offset)
    # Each block of a message has a row of its own, and every row repeats the usage.
    messages = {row["message"]["id"]: row["message"] for row in rows if row["type"] == "assistant"}
    for key, message in messages.items():
        used = message.get("usage", {})
        written, read = (
            used.get(f"cache_{kind}_input_tokens") or 0 for kind in ("creation", "read")
        )
        usage = Usage(
            input_tokens=used.get("input_tokens", 0) + written + read,
            cache_write_tokens=written,
            cache_read_tokens=read,
            output_tokens=used.get("output_tokens", 0),
        )
        with contextlib.suppress(LookupError):  # Claude Code's own notices name no real model.
            price = calc_price(usage, message["model"], provider_id="anthropic")
            run.spend(float(price.total_price), key)
