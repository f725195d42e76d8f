"""The values, operators and functions of expressions."""

import json
import operator
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from flowplan.project.files import read_text


class Variables(dict[str, str]):
    """As in the shell, one that is unset is empty."""

    def __missing__(self, name: str) -> str:
        return ""


class Headers(dict[str, list[str]]):
    def __missing__(self, name: str) -> list[str]:
        return self.get(name.title(), [])


def text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def truthy(value: Any) -> bool:
    if isinstance(value, str):
        return value.strip().lower() not in ("", "false", "f", "0")
    return bool(value)


def member(value: Any, key: Any) -> Any:
    if value is None:
        raise TypeError(f"nil has no {key}")
    return value.get(key) if type(value) is dict else value[key]


def _equal(left: Any, right: Any) -> bool:
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


# With how tightly each binds.
OPERATORS: dict[str, tuple[int, Callable[[Any, Any], Any]]] = {
    "==": (3, _equal),
    "!=": (3, lambda left, right: not _equal(left, right)),
    "<": (3, operator.lt),
    "<=": (3, operator.le),
    ">": (3, operator.gt),
    ">=": (3, operator.ge),
    "in": (3, lambda item, items: item in items),
    "contains": (3, operator.contains),
    "startsWith": (3, str.startswith),
    "endsWith": (3, str.endswith),
    "matches": (3, lambda value, pattern: bool(re.search(pattern, value))),
    "+": (4, operator.add),
    "-": (4, operator.sub),
    "*": (6, lambda left, right: +left * +right),
    "/": (6, operator.truediv),
    "%": (6, lambda left, right: +left % right),
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "fromJSON": json.loads,
    "toJSON": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
    "string": text,
    "int": int,
    "float": float,
    "len": len,
    "upper": str.upper,
    "lower": str.lower,
    "trim": str.strip,
    "trimPrefix": str.removeprefix,
    "trimSuffix": str.removesuffix,
    "hasPrefix": str.startswith,
    "hasSuffix": str.endswith,
    "replace": str.replace,
    "split": lambda value, separator: value.split(separator),
    "join": lambda items, separator="": separator.join(map(text, items)),
    "contains": operator.contains,
    "has": operator.contains,
    "keys": lambda value: list(value.keys()),
    "values": lambda value: list(value.values()),
    "first": lambda items: items[0] if items else None,
    "last": lambda items: items[-1] if items else None,
    "sort": sorted,
    "basename": os.path.basename,
    "dirname": os.path.dirname,
}
# Their second argument is worked out for each item, which it calls `#`.
OVER_ITEMS: dict[str, Callable[[Any, Callable[[Any], Any]], Any]] = {
    "map": lambda items, each: list(map(each, items)),
    "filter": lambda items, each: list(filter(each, items)),
    "find": lambda items, each: next(filter(each, items), None),
    "count": lambda items, each: len(list(filter(each, items))),
    "all": lambda items, each: all(map(each, items)),
    "any": lambda items, each: any(map(each, items)),
    "none": lambda items, each: not any(map(each, items)),
}
OF_FILES: dict[str, Callable[[Path], Any]] = {
    "fileExists": Path.exists,
    "dirExists": Path.is_dir,
    "isDir": Path.is_dir,
    "isFile": Path.is_file,
    "readFile": read_text,
    "fileSize": lambda path: path.stat().st_size,
}
