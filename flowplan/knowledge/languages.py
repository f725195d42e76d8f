"""Which language a file is in."""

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


def language_of(path: str) -> str | None:
    """None for whatever is not source code."""
    _, dot, ending = path.rpartition(".")
    return _LANGUAGES.get(ending) if dot else None
