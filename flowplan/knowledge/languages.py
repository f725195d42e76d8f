"""Which language a file is in."""

from typing import NamedTuple


class Grammar(NamedTuple):
    family: str  # Names its module in `parsing` and in `resolving`.
    package: str
    function: str = "language"


_ENDINGS = {
    "python": "py pyi",
    "javascript": "js jsx mjs cjs",
    "typescript": "ts tsx mts cts",
    "go": "go",
    "rust": "rs",
    "java": "java",
    "c": "c h",
    "c++": "cc cpp cxx hh hpp",
    "c#": "cs",
    "kotlin": "kt kts",
    "ruby": "rb",
    "shell": "sh bash zsh",
    "elixir": "ex exs",
    "erlang": "erl",
    "haskell": "hs",
    "clojure": "clj cljs",
    "ocaml": "ml mli",
    "perl": "pl pm",
    "julia": "jl",
    "objective-c": "m mm",
    "terraform": "tf",
    "powershell": "ps1",
    **{name: name for name in ("php", "swift", "scala", "dart", "lua", "sql", "zig", "r")},
    **{name: name for name in ("vue", "svelte", "astro", "groovy", "proto")},
}
_LANGUAGES = {ending: name for name, endings in _ENDINGS.items() for ending in endings.split()}
_GRAMMARS = {
    ending: grammar
    for language, grammar in {
        "python": Grammar("python", "tree_sitter_python"),
        "javascript": Grammar("script", "tree_sitter_javascript"),
        "typescript": Grammar("script", "tree_sitter_typescript", "language_typescript"),
        "go": Grammar("go", "tree_sitter_go"),
        "rust": Grammar("rust", "tree_sitter_rust"),
        "java": Grammar("java", "tree_sitter_java"),
    }.items()
    for ending in _ENDINGS[language].split()
} | {"tsx": Grammar("script", "tree_sitter_typescript", "language_tsx")}


def language_of(path: str) -> str | None:
    """None for whatever is not source code."""
    _, dot, ending = path.rpartition(".")
    return _LANGUAGES.get(ending) if dot else None


def grammar_of(path: str) -> Grammar | None:
    """None for the languages that are mapped only as files."""
    _, dot, ending = path.rpartition(".")
    return _GRAMMARS.get(ending) if dot else None
