"""Turns code, prose and typed queries into the words that the search index holds."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache

# These scripts put no space between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
_SEAM = re.compile(
    r"_|(?<=[^\W_A-Z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z](?!s(?![a-z]))[a-z])"  # `URLs` has no seam.
    rf"|(?<=[{_UNSPACED}])|(?=[{_UNSPACED}])"
)
_HAS_UNSPACED = re.compile(f"[{_UNSPACED}]")
QUOTED = '["“”]([^"“”]*)["“”]'
_WORD = re.compile(r"\w+")
_WORD_OR_BREAK = re.compile(r"\w+|\n")
_LONGEST = 80  # Characters. A longer word is data, such as a hash or an inlined image.
_FILLER = re.compile(
    r"an?|the|to|of|for|in|on|at|by|as|and|or|but|if|with|from|into|that|this|these|those|so|its?"
    r"|is|are|was|were|be|been|we|you|our|my|me|when|which|while|than|then|there|they|their|them"
    r"|not|no|do|does|don|doesn|has|have|had|can|could|will|would|should|please|want|also|now"
    r"|[a-z]|\d+"
)


def parts(word: str) -> list[str]:
    """`parseHTTPConfig` is parse, http and config."""
    return [part.lower() for part in _SEAM.split(word) if part]


def split(text: str) -> list[str]:
    return [part for word in _WORD.findall(_composed(text)) for part in parts(word)]


@lru_cache(maxsize=100_000)
def squashed(text: str) -> str:
    """A name without its case, accents and separators."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def indexed(text: str) -> str:
    """Its words, line for line. An identifier is there whole, and then in parts."""
    return " ".join(map(_spelt_out, _WORD_OR_BREAK.findall(_composed(text))))


def telling(text: str) -> Counter[str]:
    """The words worth looking for, and how often each is said."""
    return Counter(word for word in indexed(text).split() if not _FILLER.fullmatch(word))


def phrase(words: str) -> str:
    """An FTS5 query in which nothing is an operator. `words` comes from this module."""
    return f'"{words}"'


def clauses(query: str) -> list[str]:
    """An FTS5 query for each typed word or quoted phrase, however the code spells it."""
    found = []
    for quoted, bare in re.findall(rf"{QUOTED}|(\S+)", query):
        if pieces := split(typed := quoted or bare):
            spellings = [" ".join(pieces), "".join(pieces), " ".join(indexed(typed).split())]
            found.append(f"({' OR '.join(map(phrase, dict.fromkeys(spellings)))})")
    return list(dict.fromkeys(found))


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


@lru_cache(maxsize=200_000)
def _spelt_out(word: str) -> str:
    if _HAS_UNSPACED.search(word):
        return " ".join(parts(word))
    if len(word) > _LONGEST:
        return ""
    pieces = parts(word)
    return " ".join(["".join(pieces), *pieces] if pieces[1:] else pieces)
