"""A scripted model whose every reply has its own usage, and a feature taken through it."""

import itertools

FIELDS = {
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "cache_write_tokens": "cache_creation_input_tokens",
    "cache_read_tokens": "cache_read_input_tokens",
}


def vary(model):
    """No two replies use the same, and each has two blocks or more, so its usage is repeated."""
    script, numbers = model.script, itertools.count(1)

    def usage(request):
        n = next(numbers)
        return {
            "input_tokens": 1000 + n,
            "output_tokens": 100 + 3 * n,
            "cache_creation_input_tokens": 700 * n,
            "cache_read_input_tokens": 20_000 + 11 * n,
            "cache_creation": {
                "ephemeral_5m_input_tokens": 500 * n,
                "ephemeral_1h_input_tokens": 200 * n,
            },
        }

    def wordy(request):
        reply = script(request)
        return ["Well.", *(reply if isinstance(reply, list) else [reply])]

    model.usage, model.script = usage, wordy


def counted(billed):
    """The model's own count, under the report's names."""
    return {ours: sum(used[theirs] for _, used in billed) for ours, theirs in FIELDS.items()}


def tokens(row):
    return {name: row[name] for name in FIELDS}


def by_slash_commands(box, claude):
    """Yields each stage's name once it is done."""
    claude.run(box.root, "/discovery-plan three files --feature demo")
    yield "discovery"
    for stage, words in (("create-plan", ""), ("execute-plan", " --yes"), ("review-code", "")):
        claude.run(box.root, f"/{stage}{words}")
        yield stage


def by_the_provider(box, claude):
    box.run("discovery-plan", "three files", "--feature", "demo")
    yield "discovery"
    for words in (["create-plan"], ["execute-plan", "--yes"], ["review-code"]):
        box.run(*words)
        yield words[0]
