"""Rates a change low, medium or high, with reasons.

High pauses an unattended run, so it is kept for what is hard to take back once published. Medium
tells a reviewer where to look, and no number of medium reasons adds up to high.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from flowplan.git.diffs import FileDiff
from flowplan.git.file_kinds import is_check_config, is_generated, is_test
from flowplan.git.weakened_tests import weakenings
from flowplan.ladder.migrations import destructive_steps, is_migration
from flowplan.project.wording import counted, few

Level = Literal["low", "medium", "high"]
_Reason = tuple[Level, str]
_WORST_FIRST: tuple[Level, ...] = ("high", "medium", "low")
_FINDINGS: dict[str, Level] = {"critical": "high", "major": "medium", "minor": "low"}

LARGE_LINES, LARGE_FILES = 600, 25
DELETED_FILES, DELETED_LINES = 3, 300
MASS_DELETED_FILES, MASS_DELETED_LINES = 50, 5000
MASS_SKIPS = 10

_NOT_CODE = re.compile(r"(?i)\.(md|mdx|rst|adoc|svg|pot?)$|(^|/)(docs?|locales?|lang|i18n)/")
_LOOKS = re.compile(r"\.(css|scss|less)$")
_AUTH_WORDS = re.compile(
    r"(?<![a-z])(o?auth[nz]?|authenticat\w+|authori[sz]\w+|log_?in|sign_?in|sessions?|passw(or)?ds?"
    r"|permissions?|acls?|rbac|jwt|sso|saml|oidc|csrf|crypto|security|credentials?|2fa|mfa|totp"
    r"|webauthn)(?![a-z])"
)
_DEPLOY = re.compile(
    r"""(?x)
    (^|/)(\.github/(workflows|actions) | \.circleci | \.buildkite | \.ci | k8s | kubernetes | helm
          | terraform | ansible | deploy(ment)?s?(?=/[^/]*\.(ya?ml|sh|rb|json)$))/
    | (^|/)(\.gitlab-ci | \.travis | azure-pipelines[^/]* | bitbucket-pipelines | cloudbuild
            | serverless | render | (docker-)?compose[^/]*)\.ya?ml$
    | (^|/)(Jenkinsfile | Procfile | CODEOWNERS | (Docker|Container)file[^/]* | deploy\.(sh|rb|yml)
            | (fly|netlify|wrangler)\.toml | vercel\.json | nginx\.conf)$
    | \.(tf|tfvars|bicep)$
    """
)
_MANIFEST = re.compile(
    r"""(?x) (^|/)(
      package\.json | pyproject\.toml | setup\.(py|cfg) | Pipfile | requirements[^/]*\.(txt|in)
    | requirements/[^/]+ | Cargo\.toml | go\.mod | Gemfile | [^/]+\.gemspec | composer\.json
    | pom\.xml | build\.gradle(\.kts)? | [^/]+\.csproj | mix\.exs | pubspec\.yaml | Package\.swift
    | \.gitmodules
    )$"""
)
_OWN_VERSION = re.compile(r"""\s*("?version"?\s*[:=].*)?$""")


@dataclass(frozen=True)
class Risk:
    level: Level
    reasons: list[str]  # Worst first, and never empty.


def rate(
    files: list[FileDiff],
    *,
    secrets: list[str],
    unchecked: list[str],
    open_findings: list[tuple[str, str]],
) -> Risk:
    files = [file for file in files if not file.path.startswith("flow/")]
    written = [file for file in files if not is_generated(file)]
    code = [file for file in written if _is_code(file)]
    reasons: list[_Reason] = [("high", f"Looks like a secret: {secret}") for secret in secrets]
    reasons += [
        *_migrations(files),
        *_findings(open_findings),
        *_tests(written),
        *_deletions(code),
        *_areas(written),
    ]
    if unchecked:
        reasons.append(("medium", f"No check ran for {_many(unchecked, 'task')}"))
    reasons.append(_size(code))
    reasons.sort(key=lambda reason: _WORST_FIRST.index(reason[0]))
    return Risk(reasons[0][0], list(dict.fromkeys(text for _, text in reasons)))


def _is_code(file: FileDiff) -> bool:
    return not (file.binary or is_test(file.path) or _NOT_CODE.search(file.path))


def _migrations(files: list[FileDiff]) -> Iterator[_Reason]:
    others = []
    for file in files:
        if steps := destructive_steps(file):
            yield "high", f"Destructive migration in {file.path}: {_some(steps)}"
        elif is_migration(file.path) or file.path.endswith("schema.prisma"):
            others.append(file.path)
    if others:
        yield "medium", f"Changes the database: {_some(others)}"


def _findings(findings: list[tuple[str, str]]) -> Iterator[_Reason]:
    for severity, level in _FINDINGS.items():
        if ids := [name for name, given in findings if given.lower() == severity]:
            yield level, f"Open {_many(ids, f'{severity} finding')}"


def _tests(files: list[FileDiff]) -> Iterator[_Reason]:
    if not (losses := weakenings(files)):
        return
    skips = sum(loss.skips_added for loss in losses)
    counts = (
        (sum(loss.tests_removed for loss in losses), "test", "removed"),
        (sum(loss.assertions_removed for loss in losses), "assertion", "removed"),
        (skips, "skip", "added"),
    )
    what = ", ".join(f"{counted(count, noun)} {verb}" for count, noun, verb in counts if count)
    level: Level = "high" if skips >= MASS_SKIPS else "medium"
    yield level, f"Weakens tests ({what}): {_some(loss.path for loss in losses)}"


def _deletions(code: list[FileDiff]) -> Iterator[_Reason]:
    deleted = [file.path for file in code if file.status == "deleted"]
    lost = sum(len(file.removed) - len(file.added) for file in code)
    if len(deleted) >= DELETED_FILES:
        mass = len(deleted) >= MASS_DELETED_FILES and lost >= MASS_DELETED_LINES
        level: Level = "high" if mass else "medium"
        yield level, f"Deletes {counted(len(deleted), 'file')}: {_some(deleted)}"
    elif lost >= DELETED_LINES:
        yield "medium", f"Removes {lost:,} more lines of code than it adds"


def _is_auth(file: FileDiff) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", file.path).lower()
    return _is_code(file) and not _LOOKS.search(file.path) and bool(_AUTH_WORDS.search(words))


def _is_dependency(file: FileDiff) -> bool:
    changed = [*file.removed, *(line for _, line in file.added)]
    return bool(_MANIFEST.search(file.path)) and not all(map(_OWN_VERSION.match, changed))


def _is_check(file: FileDiff) -> bool:
    return is_check_config(file.path) and not _MANIFEST.search(file.path) and bool(file.removed)


_AREAS: dict[str, Callable[[FileDiff], bool]] = {
    "Touches sign-in or permissions": _is_auth,
    "Changes CI or deployment": lambda file: _is_code(file) and bool(_DEPLOY.search(file.path)),
    "Changes dependencies or build settings": _is_dependency,
    "Changes how checks run": _is_check,
}


def _areas(files: list[FileDiff]) -> Iterator[_Reason]:
    for area, holds in _AREAS.items():
        if paths := [file.path for file in files if holds(file)]:
            yield "medium", f"{area}: {_some(paths)}"


def _size(code: list[FileDiff]) -> _Reason:
    lines = sum(len(file.added) + len(file.removed) for file in code)
    paths = {file.path for file in code if file.added or file.removed}
    size = f"{counted(lines, 'line')} of code in {counted(len(paths), 'file')}"
    if lines >= LARGE_LINES or len(paths) >= LARGE_FILES:
        return "medium", f"A large change: {size}"
    return "low", f"Changes {size}" if lines else "Changes no code beyond tests and generated files"


def _many(names: list[str], noun: str) -> str:
    return f"{noun}{'s' * (len(names) != 1)} {_some(names, 8)}"


def _some(names: Iterable[str], most: int = 3) -> str:
    return few(list(dict.fromkeys(names)), most)
