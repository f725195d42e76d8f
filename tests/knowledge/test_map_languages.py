"""Definitions and imports in each language."""

# ruff: noqa: E501

import pytest

from flowplan.knowledge.codemap import CodeMap
from flowplan.knowledge.parsing.reader import facts_of

DEFINITIONS = {
    "a.py": (
        '\ufeffLIMIT = 1\r\n@x\r\nclass A:\r\n  async def m(s):\r\n    def inner(): ...\r\nif x:\r\n  def f(): "def no(): ..."',
        "LIMIT constant 1, A class 3, A.m method 4, f function 7",
    ),
    "a.tsx": (
        "export const View = () => <p/>\nexport default class A { m() {} }\ninterface I {}\nconst x = require('x')",
        "View function 1, A class 2, A.m method 2, I interface 3",
    ),
    "a.js": ("exports.f = function () {}\nA.prototype.m = () => 1", "f function 1, A.m method 2"),
    "a.go": (
        "package a\ntype T[K any] struct{}\nfunc (t *T[K]) M() {}\nvar (\n a, b int\n)",
        "T type 2, T.M method 3, a variable 5, b variable 5",
    ),
    "a.rs": (
        "pub struct S<T>(T);\nimpl<T> S<T> { fn m() {} }\nmod inner { fn f() {} }",
        "S struct 1, S.m method 2, inner module 3, f function 3",
    ),
    "A.java": (
        "@X\nclass A {\n enum E { B; void m() {} } }",
        "A class 2, A.E enum 3, A.E.m method 3",
    ),
}


@pytest.mark.parametrize("path", DEFINITIONS)
def test_definitions(path):
    source, expected = DEFINITIONS[path]
    found = facts_of(path, source.encode()).definitions
    assert ", ".join(f"{one.name} {one.kind} {one.line}" for one in found) == expected


# The first file imports exactly those whose content is USED.
USED = " "
PROJECTS = {
    "python": {
        "src/shop/pay/card.py": """
from . import bank, VERSION
from ..util import (helper as h)
import shop.deep.leaf, json
from space.part import thing
# import shop.unused
"import shop.unused"
def later():
    from shop import lazy
from ..... import nothing
""",
        **dict.fromkeys(["src/shop/pay/bank.py", "src/shop/pay/__init__.py"], USED),
        **dict.fromkeys(["src/shop/util.py", "src/shop/deep/leaf.py", "src/shop/lazy.py"], USED),
        "libs/other/src/space/part.py": USED,
        "libs/other/pyproject.toml": "",
        **dict.fromkeys(["src/shop/__init__.py", "src/shop/unused.py", "src/json.py"], ""),
    },
    "python setup module": {
        "a.py": "import mcp",
        "cli/__init__.py": "",
        "cli/setup.py": "",
        "cli/mcp.py": "",
    },
    "python script": {"tools/run.py": "import near", "tools/near.py": USED, "near.py": ""},
    "typescript": {
        "app/src/main.ts": """
import a from "./a.js"
import type { B } from "./b"
import "./style.css?inline"
export * from "@/c"
export { d } from "src/d"
const e = require("@shop/ui"), f = await import("@shop/ui/button"), g = require("#g")
import h = require("./h.service")
// import "./unused"
const text = "require('./unused')"
""",
        "app/tsconfig.json": '\ufeff{ // Ours\r\n "extends": ["../base.json"], /* "x" */ }',
        "base.json": '{"compilerOptions": {"baseUrl": "app", "paths": {"@/*": ["lib/*"],}}}',
        "app/package.json": '{"imports": {"#g": {"default": "./g.mjs"}}}',
        "ui/package.json": '{"name": "@shop/ui", "exports": {".": {"import": "./dist/index.js"}, "./*": "./dist/parts/*.js"}}',
        **dict.fromkeys(["app/src/a.ts", "app/src/b/index.tsx", "app/src/style.css"], USED),
        **dict.fromkeys(
            ["app/lib/c.ts", "app/src/d.ts", "app/g.mjs", "app/src/h.service.ts"], USED
        ),
        **dict.fromkeys(["ui/src/index.ts", "ui/src/parts/button.tsx"], USED),
        "app/src/unused.ts": "",
    },
    "vite": {
        "src/main.ts": 'import "@/a"',
        "tsconfig.json": '{"extends": "./tsconfig.json", "references": [{"path": "./app.json"}]}',
        "app.json": '{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}',
        "package.json": "{ half written",
        "src/a.ts": USED,
    },
    "go": {
        "svc/main.go": 'package main\nimport (\n"fmt"\nd "example.com/shop/db"\n"example.com/shopping"\n)',
        "svc/go.mod": "\ufeffmodule example.com/shop // Ours\r\n",
        **dict.fromkeys(["svc/db/a.go", "svc/db/b.go"], USED),
        **dict.fromkeys(["svc/db/a_test.go", "svc/ping/a.go"], ""),
    },
    "rust": {
        "app/src/pay/card.rs": """
mod check;
use super::{bank::Bank, Pay};
use shop_core::money::{self, Cents};
use std::io;
fn f() { crate::log::note() }
mod tests { use super::*; }
""",
        "app/Cargo.toml": '[package]\nname = "app"',
        "core/Cargo.toml": '[package]\nname = "shop-core"',
        **dict.fromkeys(["app/src/pay/card/check.rs", "app/src/pay/bank.rs"], USED),
        **dict.fromkeys(["app/src/pay/mod.rs", "core/src/money.rs", "app/src/log.rs"], USED),
        **dict.fromkeys(["app/src/main.rs", "core/src/lib.rs", "app/src/io.rs"], ""),
    },
    "java": {
        "src/shop/Cart.java": """package shop;
import shop.pay.Card.Kind; import static shop.util.Maths.round; import shop.model.*;
class Cart { Item item; Near near; /* Unused */ }""",
        **dict.fromkeys(["src/shop/pay/Card.java", "src/shop/util/Maths.java"], USED),
        **dict.fromkeys(["src/shop/model/Item.java", "src/shop/Near.java"], USED),
        **dict.fromkeys(["src/shop/model/Other.java", "src/shop/Unused.java"], ""),
    },
}


@pytest.mark.parametrize("name", PROJECTS)
def test_imports(box, project, name):
    files = PROJECTS[name]
    for path, content in files.items():
        box.write(path, content)
    used = sorted(path for path, content in files.items() if content == USED)
    assert CodeMap(project).imports(next(iter(files))) == used
