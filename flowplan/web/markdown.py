"""Other people's Markdown as HTML. Its markup stays text, and it loads nothing."""

from collections.abc import Callable

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

_PARSER = MarkdownIt("js-default").disable("image")  # An image reads as a link to it.
_BOXES = {"[ ] ": "open", "[x] ": "ticked", "[X] ": "ticked"}


def markdown(text: str, below: int = 1, link: Callable[[str], str] = str) -> Markup:
    """Headings start `below` the page's own. `link` may send a relative address elsewhere."""
    tokens = _PARSER.parse(text.removeprefix("\ufeff"))
    for at, token in enumerate(tokens):
        if token.type.startswith("heading_"):
            token.tag = f"h{min(6, int(token.tag[1]) + below)}"
        elif token.type == "list_item_open":
            _box(token, tokens[at + 1 : at + 3])
        elif alignment := token.attrs.pop("style", None):  # The page's policy forbids styles.
            token.attrs["class"] = str(alignment).removeprefix("text-align:")
        for child in token.children or ():
            if child.type == "link_open":
                child.attrs["href"] = link(str(child.attrs["href"]))
    html = _PARSER.renderer.render(tokens, _PARSER.options, {})
    # Wide ones scroll, so the keyboard must be able to reach them.
    html = html.replace("<pre>", '<pre tabindex="0">').replace("<table>", '<table tabindex="0">')
    return Markup(html)


def _box(item: Token, following: list[Token]) -> None:
    words = following[-1].children if following[0].type == "paragraph_open" else None
    if words and words[0].type == "text" and (state := _BOXES.get(words[0].content[:4])):
        words[0].content = words[0].content[4:]
        item.attrs["class"] = f"task {state}"
        box = f'<span class="box" role="img" aria-label="{state}"></span>'
        words.insert(0, Token("html_inline", "", 0, content=box))
