"""Every setting: its name, its default and the values it takes."""

import difflib
import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from flowplan.project.secrets import find_credentials

COMMANDS = ("agent", "review_agent", "setup", "lint", "build", "test", "coverage", "dev")
# Who gets the code. A model's name can choose another vendor.
AGENT_KEYS = (
    *("provider", "commands.agent", "model_small", "model_medium", "model_large"),
    *("review_provider", "commands.review_agent", "review_model"),
)
LISTS = ("worktree_links", "learn_ignore")

# git's rules for a ref, and no start that git reads as an option (-) or a forced refspec (+).
_NOT_A_REF = re.compile(
    r"^[-+/]|^@?$|[\s\x00-\x1f\x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|[/.]$"
)


def _ref(name: str) -> str:
    if _NOT_A_REF.search(name):
        raise ValueError
    return name


def _pattern(pattern: str) -> str:
    if set(_ref(re.sub(r"\{(ticket|slug|user)\}", "x", pattern))) & set("{}"):
        raise ValueError
    return pattern


def _start(start: str) -> str:
    kind, colon, name = start.partition(":")
    kind = kind.strip().lower()
    if kind == "branch":
        return f"branch:{_ref(name.strip())}"
    if colon or kind not in ("here", "trunk"):
        raise ValueError
    return kind


def _inner_paths(texts: tuple[str, ...]) -> tuple[str, ...]:
    paths = [PurePosixPath(text.strip()) for text in texts if text.strip()]
    for path in paths:
        outside = path.is_absolute() or not path.parts or path.parts[0] == "~"
        malformed = re.search(r"\x00|[^/]\*\*|\*\*[^/]", str(path))
        if outside or malformed or {"..", ".git", ".flowplan", ".claude"} & set(path.parts):
            raise ValueError
    return tuple(dict.fromkeys(map(str, paths)))


def _globs(texts: tuple[str, ...]) -> tuple[str, ...]:
    globs = [re.sub(r"^\./(?=.)", "/", text.strip()).rstrip("/") for text in texts]
    if any(glob.startswith("!") or ".." in glob.split("/") for glob in globs):
        raise ValueError
    return tuple(dict.fromkeys(filter(None, globs)))


def _on_text(change: Any) -> BeforeValidator:
    return BeforeValidator(lambda value: change(value) if isinstance(value, str) else value)


_Lower = _on_text(str.lower)
_Ref = Annotated[str, AfterValidator(_ref)]
_Seconds = Annotated[
    int | float, Field(gt=0, le=604_800, description="a number of seconds, a week at most")
]
_Dollars = Annotated[
    float, Field(gt=0, allow_inf_nan=False), _on_text(lambda text: text.removeprefix("$"))
]
_Provider = Annotated[Literal["claude", "acp", "command"], _Lower]
_Model = Annotated[
    str | None,
    Field(pattern=r"^\w[^\x00-\x1f]{0,199}$", description="a model's name, such as gpt-5"),
]
_Commas = _on_text(lambda text: text.split(","))
_Paths = Annotated[tuple[str, ...], _Commas, AfterValidator(_inner_paths)]
_Globs = Annotated[tuple[str, ...], _Commas, AfterValidator(_globs)]


class Settings(BaseModel):
    """A field's description finishes the sentence "It takes ..." in an error."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    autopilot: bool = False
    guarded_autopilot: bool = True
    commit: bool = False
    push: bool = False
    pr: bool = False
    pr_draft: bool = False
    branch: _Ref | None = Field(default=None, description="a branch name, such as main")
    remote: _Ref = Field(default="origin", description="a remote's name, such as origin")
    remote_branch_pattern: Annotated[str, AfterValidator(_pattern)] | None = Field(
        default=None, description="a branch name that may hold {ticket}, {slug} and {user}"
    )
    board_branch: _Ref = Field(default="flowplan/board", description="a branch name")
    thread_worktrees: bool = True
    worktree_start: Annotated[str, AfterValidator(_start)] = Field(
        default="here", description="here, trunk or branch:NAME"
    )
    base_refresh: bool = True
    base_refresh_timeout_ms: int = Field(
        default=8000, gt=0, le=3_600_000, description="milliseconds, from 1 to 3600000"
    )
    worktree_links: _Paths = Field(
        default=(), description="paths inside the project, such as certs, data/fixtures"
    )
    wave_execution: bool = True
    phase_isolation: bool = True
    model_routing: bool = True
    max_parallel: int = Field(default=4, ge=1, le=500, description="a number from 1 to 500")
    max_verify_retries: int = Field(default=2, ge=0, le=5, description="a number from 0 to 5")
    verify_timeout: _Seconds = 600
    final_timeout: _Seconds = 3600
    agent_shell: Annotated[Literal["ask", "allow"], _Lower] = Field(
        default="ask", description="ask or allow"
    )
    budget_usd: _Dollars | None = Field(default=None, description="dollars above 0, such as 7.50")
    provider: _Provider = Field(default="claude", description="claude, acp or command")
    model_small: _Model = None
    model_medium: _Model = None
    model_large: _Model = None
    review_provider: _Provider | None = Field(default=None, description="claude, acp or command")
    review_model: _Model = None
    commands: dict[str, str] = {}
    temporal_address: str | None = Field(
        default=None,
        pattern=r"^([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}$",
        description="host:port, such as localhost:7233",
    )
    temporal_queue: str | None = Field(default=None, pattern=r"^\S{1,200}$", description="one word")
    worker_timeout: int = Field(default=120, ge=3, le=3600, description="seconds, from 3 to 3600")
    learn_auto: bool = True
    learn_ignore: _Globs = Field(
        default=(), description="folders or globs, such as vendor, *.gen.ts"
    )
    share: Annotated[Literal["shared", "local"], _Lower] = Field(
        default="shared", description="shared or local"
    )
    warnings: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _chain_publishing(self) -> Self:
        """pr needs push, which needs commit: an unset one follows, and an explicit false wins."""
        refused = {key for key in self.model_fields_set if getattr(self, key) is False}
        push = (self.push or self.pr) and not refused & {"commit", "push"}
        self.__dict__.update(commit=self.commit or push, push=push, pr=self.pr and push)
        return self

    @classmethod
    def from_flat(cls, values: Mapping[str, Any], warnings: tuple[str, ...] = ()) -> Self:
        given = {key: value for key, value in values.items() if value is not None}
        commands = {
            name: given.pop(key) for name in COMMANDS if (key := f"commands.{name}") in given
        }
        return cls(**given, commands=commands, warnings=warnings)

    def flat(self) -> dict[str, object]:
        """Every key, dotted and ready for JSON. An unset one is None."""
        values = self.model_dump(mode="json")
        values |= {key: values[key] or None for key in LISTS}
        values |= {f"commands.{name}": self.commands.get(name) for name in COMMANDS}
        return {key: values[key] for key in KEYS}


KEYS = (
    *(key for key in Settings.model_fields if key not in ("commands", "warnings")),
    *(f"commands.{name}" for name in COMMANDS),
)


def _letters(key: str) -> str:
    return re.sub(r"[\s_.-]", "", key.lower())


_BY_LETTERS = {_letters(key): key for key in KEYS}


def known_key(typed: str) -> str | None:
    """The key that was meant, in any case and with any separator (`Max-Parallel`)."""
    return _BY_LETTERS.get(_letters(typed))


def nearest_key(typed: str, cutoff: float = 0.8) -> str | None:
    """The key of which `typed` looks like a slip."""
    group, _, last = typed.lower().rpartition(".")
    if _letters(typed) in ("command", "commands"):
        return "commands.test"
    # Compared whole, every `commands.x` would look like every other.
    if not group and last in COMMANDS or difflib.get_close_matches(group, ["commands"], 1, 0.75):
        names = difflib.get_close_matches(last, COMMANDS, 1, 0.7)
        return f"commands.{names[0]}" if names else None
    stem, _, word = typed.rpartition("_")
    if stem in KEYS and word in ("url", "msg", "dir", "key", "id"):
        return None  # A name of its own, such as `remote_url`.
    ours = [_letters(key) for key in KEYS]
    close = difflib.get_close_matches(_letters(typed), ours, 1, cutoff)
    close += [key for key in ours if len(key) > 3 and sorted(key) == sorted(_letters(typed))]
    return _BY_LETTERS[close[0]] if close else None


def checked_value(key: str, raw: str | list[str] | None) -> object:
    """The value as `flat` would give it; None if empty. Raises ValueError with what to do."""
    if isinstance(raw, str):
        raw = raw.strip()
    if not raw:
        return None
    if key.startswith("commands."):
        if not isinstance(raw, str) or "\0" in raw:
            raise ValueError(f"{key} takes one shell command. Join several with &&.")
        return raw
    try:
        return Settings.from_flat({key: raw}).flat()[key]
    except ValidationError:
        takes = Settings.model_fields[key].description or "true or false"
        shown = "that" if find_credentials(str(raw)) else repr(raw)[:60]
        raise ValueError(f"{key} cannot be {shown}. It takes {takes}.") from None
