"""Keeping secrets out of what flowplan writes: env files' values, and text shaped like one.

Every pattern starts at a boundary and is possessive or bounded, so the time is linear.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from flowplan.project.layout import Project

MASK = "[masked]"

Span = tuple[int, int]

_TOKENS = {
    "AWS access key": r"(?:AKIA|ASIA)[A-Z2-7]{16}\b",
    "GitHub token": r"gh[pousr]_[A-Za-z0-9]{30,}+|github_pat_\w{40,}+",
    "GitLab token": r"gl(?:pat|rt|dt|ptt)-[\w-]{20,}+",
    "Anthropic key": r"sk-ant-[\w-]{20,}+",
    "OpenAI key": r"sk-(?:proj|svcacct|admin|or)-[\w-]{20,}+|sk-[A-Za-z0-9]{20,}+",
    "Stripe key": r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}+|whsec_[A-Za-z0-9]{24,}+",
    "Slack token": r"(?:xox[abeprs]|xapp)-\d[\w-]{10,}+",
    "Google key": r"AIza[\w-]{35,}+|GOCSPX-[\w-]{24,}+|ya29\.[\w-]{30,}+",
    "npm token": r"npm_[A-Za-z0-9]{36,}+",
    "PyPI token": r"pypi-AgE[\w-]{40,}+",
    "Hugging Face token": r"hf_[A-Za-z0-9]{34,}+",
    "SendGrid key": r"SG\.[\w-]{22}\.[\w-]{43,}+",
    "DigitalOcean token": r"do[por]_v1_[a-f0-9]{64,}+",
    "Telegram token": r"(?:bot)?\d{8,10}:AA[\w-]{33,}+",
    "webhook address": r"hooks\.slack\.com/services/T\w++/B\w++/\w{20,}+"
    r"|discord(?:app)?\.com/api/webhooks/\d++/[\w-]{40,}+",
    "JWT": r"eyJ[\w-]{8,}+\.eyJ[\w-]{4,}+\.[\w-]{8,}+",
}
_TOKEN = re.compile(
    r"(?:(?<![\w-])|(?<=\\[nt]))(?:" + "|".join(f"({form})" for form in _TOKENS.values()) + ")",
    re.ASCII,
)
# What lies between a key's lines once it is in JSON, source code, a quotation or a diff.
_GAP = r"""(?:[\s"'>,]|\\[nr]|(?<=\n)[-+](?!-))*+"""
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:{_GAP}(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,200}}+){{0,4}}+"
    rf"(?:{_GAP}[A-Za-z0-9+/=]{{16,}}+)++"
    rf"(?:(?:{_GAP}[A-Za-z0-9+/=]++){{0,2}}+{_GAP}-----END [A-Z ]{{0,40}}+-----)?"
)
_URL_PASSWORD = re.compile(r"""://(?P<user>[^\s/:@"']{0,100}+):(?P<secret>[^\s/"'`]{1,200})@\w""")
_AUTHORIZATION = re.compile(
    r"""(?i:\bbearer|authorization["']?[:=] ?["']?(?:basic|token)) ++"""
    r"(?P<secret>[\w.~+/-]{8,}+=*+)"
)
_SECRET_WORD = r"pass(?:word|wd|phrase)|secret|token|(?:api|access|account|private|secret)[_-]?key"
_ASSIGNMENT = re.compile(
    rf"(?i:{_SECRET_WORD})"
    r"""(?:\\?["'`]|\*\*)?[ \t]{0,40}+(?:: ?str ?=|:=|=>|[:=])[ \t]{0,40}+"""
    r"""(?:\\?(?P<quote>["'`])(?P<secret>[^\s"'`\\]{6,500}+)\\?(?P=quote)"""
    r"""|(?P<bare>[\w+/!@#%^*~.$-]{8,500}+={0,2}+)(?![\w(\[{<]))"""
)
_OPTION = re.compile(rf"--(?i:{_SECRET_WORD}) ++(?P<secret>[\w+/!@#%^*~.-]{{8,}}+)")
# Unquoted, these are an attribute, a type and a variable.
_CODE = re.compile(
    r"[A-Za-z_]\w*+(\.[A-Za-z_]\w*+)++|\w*(Key|Token|Type|Str)s?|[a-z]++\d{,3}+(_[a-z]++\d{,3}+)++"
)
_PLACEHOLDER = re.compile(
    r"^[$%<\[(*]|^#[\da-f]{6}$|[{}<>]|\.\.\.|…|x{4}|\*{3}|example|change[_-]?(me|this)|placeholder|dummy|fake"
    r"|redacted|your[_-]|^(my|the|some|test|db)?[_-]?(pass(word|wd)?|pwd?|secret|token|key)$",
    re.IGNORECASE,
)

_LOGINS = (  # Variables that sign flowplan in, most of which agents and checks inherit.
    *("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"),
    *("AZURE_DEVOPS_EXT_PAT", "SYSTEM_ACCESSTOKEN"),
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
    *("TEMPORAL_API_KEY", "TEMPORAL_TLS_CLIENT_KEY_DATA", "TEMPORAL_CODEC_AUTH"),
)
_SHORT = 12
_ENV_DEPTH = 2  # Reaches a monorepo's `apps/api/.env`.
_ENV_TEMPLATE = re.compile(r"example|sample|template|\b(dist|tmpl|tpl|schema)\b", re.IGNORECASE)
_ENV_LINE = re.compile(
    r"""^[ \t]*+(?:export[ \t]++)?(?P<name>[\w.-]++)[ \t]*+[=:][ \t]*+"""
    r"""(?:"(?P<double>(?:[^"\\]|\\.)*+)"|'(?P<single>[^']*+)'|(?P<bare>[^\n]*+))""",
    re.MULTILINE,
)
_SECRET_NAME = re.compile(r"PASS|PWD|SECRET|TOKEN|KEY|CREDENTIAL|SALT|PRIVATE|DSN")
_HARMLESS_NAME = re.compile(
    r"(^|_)(ENV|ENVIRONMENT|PORT|REGION|LEVEL|MODULE|MODEL|TZ|TIMEZONE|DIR|PATH|FILE|VERSION|LANG"
    r"|LOCALE|MODE|NAME|TITLE|DRIVER|BACKEND|ENGINE|APP|OPTIONS|TIMEOUT|TTL|ALGORITHM|PYTHONPATH)$"
)
_TRIVIAL = re.compile(
    r"true|false|null|none|(dis|en)abled|development|production|staging|test(ing)?|local|default"
    r"|postgres(ql)?|mysql|redis|root|admin|guest|user(name)?|masked|required|optional"
    r"|([\w+]+://)?(localhost|127\.0\.0\.1|0\.0\.0\.0)(:\d+)?(/[\w/.-]*)?|sqlite:[\w/.:-]*",
    re.IGNORECASE,
)


class Masker:
    """Knows the project's env files from the start, and whatever else it is told."""

    def __init__(self, project: Project) -> None:
        # Each value, and the length below which it counts only as a whole word.
        self._values = {value: _SHORT for _, value in _env_secrets(project)}

    def hide(self, secret: str) -> None:
        """A value that is secret whatever it looks like."""
        lines = (line.strip() for line in secret.splitlines() if len(line.strip()) >= 8)
        spellings = {secret.strip(), quote(secret, safe=""), json.dumps(secret)[1:-1], *lines}
        self._values = self._values | {value: 4 for value in spellings if value not in MASK}

    def hide_variable(self, name: str, value: str) -> None:
        """A line of an env file, which is left alone if it is plainly harmless."""
        self._values = dict.fromkeys(_spellings(name.upper(), value.strip()), _SHORT) | self._values

    def mask(self, text: str) -> str:
        # Masking one secret can bare the edge of a neighbour, so go on until none is left.
        while True:
            masked = _cover(text, [span for _, span in _credentials(text)] + self._spans(text))
            if masked == text:
                return text
            text = masked

    def mask_all(self, value: object) -> object:
        """Every text in a JSON document, but for its keys."""
        if isinstance(value, dict):
            return {key: self.mask_all(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.mask_all(item) for item in value]
        return self.mask(value) if isinstance(value, str) else value

    def mask_known(self, text: str) -> str:
        """Only the values that are known, and not what merely looks like a credential."""
        return _cover(text, self._spans(text))

    def settled(self, text: str) -> int:
        """How much of the text is safe to show, when more may follow and complete a secret."""
        safe = len(text)
        for value in self._values:
            at = max(-1, len(text) - len(value))
            while 0 <= (at := text.find(value[0], at + 1)) < safe:
                if value.startswith(text[at:]):
                    safe = at
        return safe

    def _spans(self, text: str) -> list[Span]:
        known = self._values.items()
        return [span for value, short in known for span in _occurrences(value, text, short)]


def mask(text: str, project: Project) -> str:
    return Masker(project).mask(text)


def find_credentials(text: str) -> list[str]:
    """The kinds of credential in the text, never their values."""
    return list(dict.fromkeys(kind for kind, _ in _credentials(text)))


def find_secrets(text: str, project: Project) -> list[str]:
    """`find_credentials`, and the env files' passwords and keys that the text holds."""
    return find_credentials(text) + [
        f"the value of {name}"
        for name, value in _env_secrets(project)
        if (name in _LOGINS or _SECRET_NAME.search(name.upper())) and any(_occurrences(value, text))
    ]


def is_env_file(name: str) -> bool:
    """True for `.env` and `.env.local`, but not for the `.env.example` that is meant for git."""
    return bool(re.match(r"\.env(rc)?($|[._-])", name)) and not _ENV_TEMPLATE.search(name)


def _credentials(text: str) -> Iterator[tuple[str, Span]]:
    kinds = list(_TOKENS)
    for found in _TOKEN.finditer(text):
        if "xxxxxxxx" not in found[0].lower():
            yield kinds[(found.lastindex or 1) - 1], found.span()
    for found in _PRIVATE_KEY.finditer(text):
        yield "private key", found.span()
    for found in _URL_PASSWORD.finditer(text):
        if found["secret"] != found["user"] and not is_stand_in(found["secret"]):
            yield "password in a URL", found.span("secret")
    for found in _AUTHORIZATION.finditer(text):
        if _looks_real(found["secret"]):
            yield "authorization header", found.span("secret")
    for found in (*_ASSIGNMENT.finditer(text), *_OPTION.finditer(text)):
        group = "secret" if found["secret"] else "bare"
        if _looks_real(found[group]) and not (group == "bare" and _CODE.fullmatch(found[group])):
            yield "password or key", found.span(group)


def is_stand_in(value: str) -> bool:
    return bool(len(value) < 4 or _PLACEHOLDER.search(value) or _TRIVIAL.fullmatch(value))


def _looks_real(value: str) -> bool:
    """Tells `hunter2!` from the names, paths and words that code assigns to a `token`."""
    if is_stand_in(value) or "://" in value or value.startswith(("./", "../", "~/")):
        return False
    has_letter = any(map(str.isalpha, value))
    scrambled = len(re.findall(r"[a-z][A-Z]", value)) > max(3, len(value) / 5)
    return has_letter and (scrambled or bool(re.search(r"\d|\w[!@#%^&*]", value)))


def _env_secrets(project: Project) -> Iterator[tuple[str, str]]:
    for name in _LOGINS:
        if len(login := os.environ.get(name, "")) >= 8 and login not in MASK:
            yield name, login
    # A linked worktree shares its history and its board with the main one.
    main = project.git_common.parent if project.git_common.name == ".git" else project.checkout
    near = (_upper_folders(top, _ENV_DEPTH) for top in {project.checkout, main})
    for folder in {project.root}.union(*near):
        for path in sorted(folder.glob(".env*")):
            if not (is_env_file(path.name) and path.is_file()):
                continue
            # A stray byte in a comment must not leave the file's secrets unmasked.
            for line in _ENV_LINE.finditer(path.read_text("utf-8-sig", errors="replace")):
                value = line["double"] or line["single"] or line["bare"] or ""
                if line["bare"]:
                    value = re.split(r"(?:^|\s)#", value)[0]
                for spelling in _spellings(line["name"].upper(), value.strip()):
                    yield line["name"], spelling


def _upper_folders(top: Path, depth: int) -> Iterator[Path]:
    yield top
    with suppress(OSError):
        for entry in list(os.scandir(top)) if depth else ():
            ours = not entry.name.startswith(".") and entry.name != "node_modules"
            if ours and entry.is_dir(follow_symlinks=False):
                yield from _upper_folders(Path(entry.path), depth - 1)


def _spellings(name: str, value: str) -> set[str]:
    """The ways a value can show up in output. None if masking it would only shred documents."""
    telling = _SECRET_NAME.search(name) or re.search(r"@|[A-Za-z0-9]{20}", value)
    harmless = _HARMLESS_NAME.search(name) and not telling
    if harmless or len(value) < 6 or value in MASK or _TRIVIAL.fullmatch(value):
        return set()
    # A reference to another variable, or `changeme` and its kind.
    if re.fullmatch(r"\$\{?[A-Z_]+\}?|\W+|[a-z]+", value) and is_stand_in(value):
        return set()
    if not _SECRET_NAME.search(name) and re.fullmatch(r"[A-Za-z][a-z]{,11}|[\d.]{,9}", value):
        return set()
    unescaped = value.replace("\\n", "\n").replace('\\"', '"')
    parts = [line for line in unescaped.splitlines() if len(line) >= 32 and "-----" not in line]
    parts += [url["secret"] for url in _URL_PASSWORD.finditer(value) if _looks_real(url["secret"])]
    return {value, unescaped, quote(unescaped, safe=""), *parts}


def _occurrences(value: str, text: str, coincidence: int = _SHORT) -> Iterator[Span]:
    # A short value inside a longer word is a coincidence.
    if value in text:
        edged = re.escape(value)
        if len(value) < coincidence:
            edged = rf"(?:(?<![^\W_])|(?<=[\d\[]m)){edged}(?![^\W_])"  # A colour ends in `m`.
        yield from (found.span() for found in re.finditer(edged, text))


def _cover(text: str, spans: list[Span]) -> str:
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join(pieces) + text[done:]
