"""Reads a Dependencies value. Whatever is in doubt makes a phase wait longer, never less."""

import re
from dataclasses import dataclass, field

from flowplan.documents.phase_fields import Field
from flowplan.documents.phase_headings import PHASE_ID, Section, id_key, is_phase_word
from flowplan.documents.plan import Problem

_ID = re.compile(PHASE_ID, re.I)
_DASH = r"(?:[-–—~]|\.{2,3}|to\b|through\b|thru\b)"
_AND = r"(?:(?:[,;&+/、，→]|->|and\b|or\b|then\b)\s?){1,2}"
_MENTION = re.compile(r"\bphases?(?:\s?[:#]\s?|\s|[-_]?(?=\d))", re.I)
_SPAN = re.compile(
    rf"[#\[]?(?P<first>{PHASE_ID})(?:\s?{_DASH}\s?(?:phase\s?)?(?P<last>{PHASE_ID}))?\]?", re.I
)
_JOIN = re.compile(rf"\s?{_AND}|\s(?=\d)", re.I)
_ASIDE = re.compile(r"[(（]([^()（）]*)[)）]")
_NONE = re.compile(
    r"(?:none|nil|null|n/?a|nothing|no(?: (?:phase )?(?:dependenc|prerequisite|dep)\w*)?"
    r"|independent|standalone|[-–—]+|\[\s?\])(?: required| needed)?\s?"
    r"(?:$|[-–—.,;:!]|except\b|but\b)",
    re.I,
)
_ALL = re.compile(
    r"\b(?:all|every)(?: of)?(?: the)? (?:\w+ )?"
    r"(?:previous|prior|preceding|earlier|above|phases?)\b"
    r"(?! (?:phases? )?\d)|\b(?:previous|prior|preceding|earlier) phases\b(?! \d)"
    r"|^(?:all|everything)(?: others?| else| above| before)?\W*$",
    re.I,
)
_PREVIOUS = re.compile(r"\b(?:previous|prior|preceding) phase\b(?! \d)|^previous\W*$", re.I)
# From one of these to the end of its clause, a phase that is named is not a dependency.
_UNRELATED = re.compile(
    r"\b(?:in parallel|(?:parallel\w*|concurrent(?:ly)?|independent(?:ly)?) (?:with|to|of|from)"
    r"|alongside|(?:(?:un)?blocks|before|not|not (?:on|depend\w* on|need|require))(?= phase)"
    r"|(?:required|needed|used) by)\b(?:(?!\b(?:after|once|until|but|needs|requires)\b)[^;,.])*+",
    re.I,
)
_NOT_BEFORE = re.compile(r"(?:not|n't|never)(?: \w+){0,2} before\b", re.I)
_NEEDS = re.compile(r"\b(?:and|also|plus|after|once|needs?|requires?|except|but|uses)\b", re.I)
_TYPO = re.compile(r"\b([a-z]{4,7})\s?\d", re.I)
_TASK = re.compile(r"\btasks? (\d{1,6})\.\d", re.I)


@dataclass
class _Reading:
    sure: set[int] = field(default_factory=set)
    unknown: list[str] = field(default_factory=list)
    named: bool = False  # It named phases, or said that there are none.


class DependencyReader:
    def __init__(self, sections: list[Section]) -> None:
        self.ids = [section.id for section in sections]
        self.places = {id_key(section.id): at for at, section in enumerate(sections)}
        self.lettered = any(phase_id[0].isalpha() for phase_id in self.ids)
        self.inner = {id_key(i): at for at, s in enumerate(sections) for i in s.inner_ids}
        self.titles = {s.title.casefold(): at for at, s in enumerate(sections) if s.title}
        # "Phase 2" stands for 2a and 2b where there is no plain 2.
        self.families: dict[str, list[int]] = {}
        for key, at in self.places.items():
            if stem := re.match(r"\d+(?=\D)", key):
                self.families.setdefault(stem[0], []).append(at)

    def read(
        self, at: int, own: list[Field], of_tasks: list[Field]
    ) -> tuple[tuple[str, ...], list[Problem]]:
        """The dependencies of the phase at `at`. Those of its tasks can only add to them."""
        previous = {at - 1} if at else set()
        needed = set() if own else set(previous)
        problems = []
        for declared in own:
            reading = self._read_field(at, declared)
            needed |= reading.sure
            if reading.unknown or not reading.named:
                needed |= previous
                problems.append(self._problem(at, declared.line, reading))
        for declared in of_tasks:
            needed |= {other for other in self._read_field(at, declared).sure if other < at}
        return tuple(self.ids[other] for other in sorted(needed)), problems

    def _problem(self, at: int, line: int, reading: _Reading) -> Problem:
        if reading.unknown:
            names = ", ".join(list(dict.fromkeys(reading.unknown))[:5])
            known = ", ".join(self.ids[:12]) + (", ..." if len(self.ids) > 12 else "")
            message = f"Phase {self.ids[at]} depends on {names}, which the plan does not have."
            return Problem(line, "error", f"{message} Name one of its phases: {known}.")
        effect = f"follows Phase {self.ids[at - 1]}" if at else "starts first"
        message = f"These dependencies name no phase, so Phase {self.ids[at]} {effect}."
        return Problem(line, "warning", f'{message} Write "Phase N" or "None".')

    def _read_field(self, at: int, declared: Field) -> _Reading:
        reading = _Reading()
        nones = []
        items = [" ".join(re.sub(r"[*`\"]|\b_+|_+\b", "", item).split()) for item in declared.items]
        for item in filter(None, items):
            nones.append(self._read_item(at, item, reading))
        # "None" counts only if nothing beside it says otherwise.
        reading.named |= bool(nones) and all(nones)
        return reading

    def _read_item(self, at: int, item: str, reading: _Reading) -> bool:
        """Adds what the item names to `reading`. True if it says "none"."""
        item = _NOT_BEFORE.sub(" after", item)
        asides = _ASIDE.findall(item)
        text = " ".join(_ASIDE.sub(" ", item).split())
        if not text and asides:
            text, asides = asides[0].strip(), []
        if none := _NONE.match(text):
            if _is_bare_mention(rest := text[none.end() :].strip(" .")):  # "None, Phase 2"
                self._add_mentions(at, rest, reading, strict=False)
            for remark in (text, *asides):
                self._add_needed(at, remark, reading)
            return bool(none)
        text = _UNRELATED.sub(";", text)
        found = self._add_mentions(at, text, reading, strict=True) | self._add_bare(
            at, text, reading
        )
        if _ALL.search(text):
            reading.sure.update(range(at))
            found = True
        elif _PREVIOUS.search(text):
            reading.sure.update(range(at)[-1:])
            found = True
        for part in (text, *re.split(r"[,;]| and ", text)):
            if (titled := self.titles.get(part.strip(" .").casefold(), at)) < at:
                reading.sure.add(titled)
                found = True
        for aside in asides:
            if found and not _is_bare_mention(aside):
                self._add_needed(at, aside, reading)
            else:  # "Schema (Phase 1)"
                found |= self._add_mentions(at, _UNRELATED.sub(";", aside), reading, strict=False)
        for number in _TASK.findall(text):
            reading.sure.update(other for other in self._find(number, at) if other < at)
        reading.unknown += [f'"{typo[0]}"' for typo in _TYPO.finditer(text) if _is_typo(typo[1])]
        reading.named |= found
        return False

    def _add_needed(self, at: int, remark: str, reading: _Reading) -> None:
        """A remark adds an earlier phase only by saying that it is needed."""
        remark = _UNRELATED.sub(";", remark)
        if needs := _NEEDS.search(remark):
            self._add_mentions(at, remark[needs.end() :], reading, strict=False)

    def _add_mentions(self, at: int, text: str, reading: _Reading, strict: bool) -> bool:
        found, position = False, 0
        while mention := _MENTION.search(text, position):
            added, position = self._add_list(at, text, mention.end(), reading, strict)
            found |= added
        return found

    def _add_bare(self, at: int, text: str, reading: _Reading) -> bool:
        """A value of ids alone, such as `[1, 2]`."""
        text = re.sub(r"(?i)\bfinal phase\b", "final", text).replace("'", "").strip("[] .;")
        if "final" in self.places and re.search(r"(?i)\bfinal$", text):
            reading.sure.add(self.places["final"])
        trial = _Reading()
        found, end = self._add_list(at, text, 0, trial, strict=True)
        if not found or (text[end:] and not re.match(r"\s?[-–—:,;] ", text[end:])):
            return False
        reading.sure |= trial.sure
        reading.unknown += trial.unknown
        return True

    def _add_list(
        self, at: int, text: str, position: int, reading: _Reading, strict: bool
    ) -> tuple[bool, int]:
        """Reads "1, 3-5 and 7" from `position`. Unless strict, takes only earlier phases."""
        found, start = False, position
        seen: set[str] = set()
        while span := _SPAN.match(text, start):
            # In "Phase 2, 3 endpoints" the 3 may be no phase at all.
            after_phase = start > 0 and not seen
            doubtful = bool(re.match(r"\s(?!and\b|or\b)[^\W\d]", text[span.end() : span.end() + 6]))
            if span[0] not in seen:
                seen.add(span[0])
                # S3 and T001 are shaped like ids, but are taken for one only after "Phase".
                alien = span[0][0].isalpha() and not self.lettered and not after_phase
                sure = strict and not (doubtful and found) and not alien
                found |= self._add_span(at, span, reading, sure, doubtful)
            position = span.end()
            if not (join := _JOIN.match(text, position)):
                break
            start = join.end()
        return found, position

    def _add_span(
        self, at: int, span: re.Match[str], reading: _Reading, sure: bool, doubtful: bool
    ) -> bool:
        first, last = span["first"], span["last"]
        if last and id_key(f"{first}-{last}") in self.places:
            first, last = f"{first}-{last}", None
        if last and doubtful and " " in span[0] and max(self._find(last, at), default=at) >= at:
            last = None
        ends = [self._find(name, at) for name in (first, last) if name]
        if not all(ends):
            if sure:
                missing = first if not ends[0] else last
                reading.unknown.append(f"Phase {missing}")
            return sure
        places = [place for end in ends for place in end]
        wanted = range(min(places), max(places) + 1) if last else places
        # A part of this very phase, such as 2.1 within 2, is no dependency.
        inside = id_key(first) not in self.places
        chosen = [
            other for other in wanted if other < at or (sure and not (inside and other == at))
        ]
        reading.sure.update(chosen)
        return bool(chosen)

    def _find(self, name: str, at: int) -> list[int]:
        key = id_key(name)
        for known in (self.places, self.inner):
            if key in known:
                return [known[key]]
        if re.fullmatch(r"p\d+", key):
            return self._find(key[1:], at)
        return [other for other in self.families.get(key, []) if other < at]


def _is_bare_mention(aside: str) -> bool:
    mention = _MENTION.match(aside.removeprefix("from "))
    return bool(mention and _ID.fullmatch(mention.string[mention.end() :]))


def _is_typo(word: str) -> bool:
    return is_phase_word(word) and word.lower() not in ("phase", "phases")
