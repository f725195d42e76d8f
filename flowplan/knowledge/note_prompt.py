"""What an agent is shown of a module, and what showing it is likely to cost."""

import time
from collections import Counter
from collections.abc import Iterable

from flowplan.activity.usage import Message, Tokens, add_up
from flowplan.git.file_kinds import is_test
from flowplan.knowledge import note_text
from flowplan.knowledge.codemap import CodeMap
from flowplan.knowledge.inventory import read
from flowplan.knowledge.modules import Module
from flowplan.knowledge.note_text import Note, clip
from flowplan.project.secrets import Masker
from flowplan.project.templates import render

MODEL = "haiku"
_PRICED_AS = "claude-haiku-4-5"
_CODE, _OUTLINE = 48_000, 8_000  # Bytes of source, and of the list of what did not fit.
_WHOLE = 16_000  # A longer file is cut, so that it leaves room for the others.
_BYTES_A_TOKEN = 3.5
_PREAMBLE = 7_000  # Tokens: Claude Code's own instructions and tools, and the rest of the prompt.
_WRITTEN = 600


def prompt_for(code: CodeMap, module: Module, old: Note, output: str) -> str:
    """The files that most others import come first. Tests come last."""
    masker, inside = Masker(code.project), set(module.files)
    ranked = sorted(module.files, key=lambda path: (is_test(path), -len(code.importers(path))))
    shown, cut, room = {}, [], _CODE
    for path in ranked:
        if room > 1_000 and (text := masker.mask(read(code.project, path)).strip()):
            text = text.replace("\r\n", "\n")
            shown[path] = clip(text, room if len(ranked) <= 2 else min(room, _WHOLE))
            room -= len(shown[path].encode()) + len(path) + 20
            if shown[path] != text:
                cut.append(path)
        elif room <= 1_000:
            cut.append(path)
    outline = "\n".join(f"- {path}: {_names(code, path)}".rstrip(": ") for path in cut[:200])

    def neighbours(paths: Iterable[str]) -> list[str]:
        others = (code.module_of(path) for path in paths if path not in inside)
        counted = Counter(other.name for other in others if other and not other.aside)
        return [name for name, _ in counted.most_common(8) if name != module.name]

    return render(
        "module_note",
        module=module.name,
        output=output,
        shown=shown,
        cut=cut,
        outline=masker.mask(clip(outline, _OUTLINE)),
        uses=neighbours(other for path in ranked for other in code.imports(path)),
        used_by=neighbours(other for path in ranked for other in code.importers(path)),
        earlier=masker.mask("\n".join(old.learned)),
        kept=clip(masker.mask(old.kept), 2 * note_text.LONGEST),
    )


def _names(code: CodeMap, path: str) -> str:
    names = (found.name for found in code.definitions(path))
    return ", ".join([name for name in names if "." not in name and name[:1] != "_"][:12])


def estimate(modules: Iterable[Module]) -> tuple[int, float]:
    """Tokens and dollars. A note takes two requests: one to write it, and one to end the turn."""
    from flowplan.activity.prices import price

    each = []
    for module in modules:
        prompt = _PREAMBLE + int(min(module.size, _CODE + _OUTLINE) / _BYTES_A_TOKEN)
        each.append(Tokens(output=_WRITTEN, cache_write=prompt + _WRITTEN, cache_read=prompt))
    usd = sum(price(Message("", time.time(), _PRICED_AS, tokens)) or 0 for tokens in each)
    return add_up(each).total, usd
