from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowplan.project.errors import BadInput, FlowError
from flowplan.recipes.expr import Expression
from flowplan.recipes.expr_functions import Variables
from flowplan.recipes.rendering import Template

SCOPE = {
    "env": Variables(CI="true", V="v12"),
    "data": {"items": [{"n": 1, "on": True}, {"n": 2, "on": False}], "none": None},
}
HERE = Path(__file__).parent


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ('env["CI"] == "true" && env.UNSET == ""', True),
        ('not has(env, "X") and !(1 > 2) or nil.x', True),
        ('env.V matches "^v\\\\d+$" and "b" not in ["a"]', True),
        ("1 + 2 * 3 - -4 - 1", 10),
        ("true == 1", False),
        ('let n = len(data.items); n > 1 ? "many" : n == 1 ? "one" : "no"', "many"),
        ('join(map(filter(data.items, #["on"]), string(.n) + "!"), "\\n")', "1!"),
        ("data.items | map({#.n * 2}) | last()", 4),
        ('data.none?.a.b ?? data["gone"] ?? "x"', "x"),
        ('{a: env.V[1:], "b": fromJSON(`[1]`)[-1]} // note', {"a": "12", "b": 1}),
        ('isFile("test_expr.py") and not dirExists("x")', True),
    ],
)
def test_values(source, value):
    assert Expression(source, SCOPE)(SCOPE, HERE) == value


@pytest.mark.parametrize(
    ("source", "named"),
    [('store["x"]', "`store`"), ("now()", r"now\(\)"), ("1..3", r"`\.\.`"), ('$("ls")', r"\$\(\)")],
)
def test_the_rest_is_refused_by_name(source, named):
    with pytest.raises(BadInput, match=f"^{named} is not supported"):
        Expression(source, SCOPE)


_WORDS = 'env data . ?. [ ] ( ) { } , : ? ?? | # "a" " 1 0 + / % - not in let = ; map len items n'


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(st.sampled_from(_WORDS.split()), max_size=8))
def test_any_text_gives_a_value_or_a_plain_error(words):
    try:
        Expression(" ".join(words), SCOPE)(SCOPE, HERE)
    except FlowError as error:
        assert "expression" in str(error)


def test_templates():
    source = (
        '{{/* note */}}{{ if env["X"] != "" }}x{{ else if env.CI }}ci{{ else }}no{{ end }}\n'
        '{{- range data["items"] }} {{ .n }}{{ if .on }}!{{ end }}{{ end -}}\n'
        "{{ with data.none }}some{{ else }}.{{ end }}{{ with env.V }}{{ . }}{{ end }}"
    )
    assert Template(source, "t.md").render(SCOPE, HERE) == "ci 1! 2.v12"
    with pytest.raises(BadInput, match="t.md, line 2: `printf`"):
        Template('\n{{ printf "%d" 1 }}', "t.md")
    with pytest.raises(BadInput, match="left open"):
        Template("{{ if true }}", "t.md")
