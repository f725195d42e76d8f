"""The first view, framework by framework."""

# ruff: noqa: E501

import pytest

from flowplan.knowledge.languages import grammar_of
from flowplan.knowledge.map_report import report
from flowplan.knowledge.parsing.reader import facts_of

SCRIPT = '[project.scripts]\nshop = "shop.cli:main"'
PROJECTS = {
    "fastapi": (
        {
            "app/main.py": 'from app import users\napp.include_router(users.router, prefix="/v1")',
            "app/users.py": """router = APIRouter(prefix="/users")
@router.get("/{id}")
def one(): ...
# @router.get("/gone")
@mock.patch("a.b")
def other(): ...""",
            "tests/test_a.py": '@app.get("/test")\ndef f(): ...',
            "examples/a.py": '@app.get("/example")\ndef f(): ...',
        },
        ["GET /v1/users/{id} app/users.py:2"],
    ),
    "flask": (
        {
            "app/__init__.py": 'from .auth import bp as b\napp.register_blueprint(b, url_prefix="/auth")',
            "app/auth/__init__.py": 'bp = Blueprint("auth", __name__, url_prefix="/old")',
            "app/auth/views.py": 'from . import bp\n@bp.route("/in", methods=["GET", "POST"])\ndef f(): ...',
        },
        ["GET,POST /auth/in app/auth/views.py:2"],
    ),
    "django": (
        {
            "site_/urls.py": 'urlpatterns = [path("shop/", include("shop.urls"))]',
            "shop/urls.py": """router.register("items", Items)
urlpatterns = [path("api/", include(router.urls)),
  path("a/", include([re_path(r"^(?P<id>\\d+)/$", views.one)]))]""",
            "shop/management/commands/tidy.py": "\nclass Command: ...",
        },
        [
            "manage.py tidy shop/management/commands/tidy.py:2",
            "/shop/a/<id>/ shop/urls.py:3",
            "/shop/api/items/ shop/urls.py:1",
        ],
    ),
    "click": (
        {
            "pyproject.toml": SCRIPT,
            "shop/__init__.py": "",
            "shop/cli.py": "import click\n@click.group()\ndef main(): ...\n@main.group('db')\ndef data(): ...\n@data.command\ndef drop_all(): ...",
        },
        ["shop shop/cli.py:3", "shop db shop/cli.py:4", "shop db drop-all shop/cli.py:6"],
    ),
    "typer and argparse": (
        {
            "a.py": "app.add_typer(db, name='db')\n@db.command()\ndef seed(): ...",
            "b.py": "p = s.add_parser('x')\ninner = p.add_subparsers()\np = inner.add_parser('y')",
        },
        ["db seed a.py:2", "x b.py:1", "x y b.py:3"],
    ),
    "express": (
        {
            "app.js": "const app = express()\napp.use('/api', auth, require('./users'))\napp.get('env')",
            "users.js": "const r = express.Router()\nr.route('/:id')\n.get(show)\nr.post('/', add)\nmodule.exports = r",
            "client.js": "// app.get('/gone', f)\napi.get('/users', { page })\napi.post('/users', user)",
        },
        ["POST /api/ users.js:4", "GET /api/:id users.js:3"],
    ),
    "nest": (
        {"a.ts": "@Controller('cats')\nclass A {\n@Get(':id')\none() {} }"},
        ["GET /cats/:id a.ts:3"],
    ),
    "commander": (
        {
            "package.json": '{"name": "@a/shop", "bin": "./dist/cli.js"}',
            "src/cli.ts": "const db = program.command('db')\ndb.command('seed <n>').action(f)",
        },
        ["shop src/cli.ts:1", "shop db src/cli.ts:1", "shop db seed src/cli.ts:2"],
    ),
    "react router": (
        {
            "a.tsx": '<Route path="/shop">\n<Route path=":id" element={<A/>} />\n</Route>',
            "b.tsx": 'import "react-router"\nf([{path: "/a", children: [{path: "b", element: 1}]}])',
        },
        ["/a/b b.tsx:2", "/shop a.tsx:1", "/shop/:id a.tsx:2"],
    ),
    "pages by path": (
        {
            "n/package.json": '{"dependencies": {"next": "1"}}',
            "n/app/(shop)/[id]/page.tsx": "\nexport default function P() {}",
            "n/app/api/route.ts": "export function POST() {}",
            "n/pages/_app.tsx": "",
            "s/package.json": '{"devDependencies": {"@sveltejs/kit": "1"}}',
            "s/src/routes/about/+page.svelte": "",
            "v/package.json": '{"dependencies": {"nuxt": "1"}}',
            "v/pages/index.vue": "",
            "v/server/api/ping.get.ts": "",
            "plain/pages/no.tsx": "",
        },
        [
            "/ v/pages/index.vue:1",
            "/[id] n/app/(shop)/[id]/page.tsx:2",
            "/about s/src/routes/about/+page.svelte:1",
            "POST /api n/app/api/route.ts:1",
            "GET /api/ping v/server/api/ping.get.ts:1",
        ],
    ),
    "go routers": (
        {
            "go.mod": "module example.com/shop/v2",
            "main.go": """package main
import "example.com/shop/v2/users"
func main() { v := r.Group("/v1"); users.Add(v.Group("/users"))
http.HandleFunc("GET /up", up)
r.Route("/a", func(r chi.Router) { r.Post("/b", b) })
client.Get("/no", &reply) }""",
            "users/a.go": 'package users\nfunc Add(g *gin.RouterGroup) { g.GET("/:id", one) }',
        },
        [
            "shop main.go:3",
            "POST /a/b main.go:5",
            "GET /up main.go:4",
            "GET /v1/users/:id users/a.go:2",
        ],
    ),
    "cobra": (
        {
            "c/a.go": 'package c\nvar root = &cobra.Command{Use: "shop"}\nfunc init() { x := db(); root.AddCommand(x) }',
            "c/b.go": 'package c\nfunc db() *cobra.Command { c := &cobra.Command{Use: "db [x]"}\nc.AddCommand(&cobra.Command{Use: "seed"})\nreturn c }',
        },
        ["shop c/a.go:2", "shop db c/b.go:2", "shop db seed c/b.go:3"],
    ),
    "rust": (
        {
            "Cargo.toml": '[package]\nname = "shop"',
            "src/main.rs": """mod db;
#[derive(Subcommand)]
enum Cmd { DataBase(db::Cmd) }
fn main() { Router::new().nest("/api", db::routes()); web::scope("/x").service(hello); }
#[get("/hello")]
fn hello() {}""",
            "src/db.rs": '#[derive(clap::Subcommand)]\nenum Cmd { Seed }\nfn routes() { Router::new().route("/a", get(a).post(b)) }',
        },
        [
            *("shop src/main.rs:4", "shop data-base src/main.rs:3"),
            *("shop data-base seed src/db.rs:2", "GET /api/a src/db.rs:3"),
            *("POST /api/a src/db.rs:3", "GET /x/hello src/main.rs:5"),
        ],
    ),
    "spring": (
        {
            "src/main/java/com/example/A.java": '@RequestMapping("/a")\npublic class A {\n@GetMapping({"/b"}) void b() {} }',
            "src/main/java/B.java": '@FeignClient interface B { @GetMapping("/theirs") void b(); }',
        },
        ["GET /a/b src/main/java/com/example/A.java:3"],
    ),
    "libraries": (
        {
            "py/pyproject.toml": "[build-system]",
            "py/src/lib/__init__.py": "from os import path\nfrom ._core import Thing, _hidden",
            "py/src/lib/_core.py": "\nclass Thing: ...",
            "js/package.json": '{"name": "kit", "main": "dist/index.js"}',
            "js/src/index.ts": 'export * from "./a"\nexport { default as B } from "./b"',
            "js/src/a.ts": 'export const a = 1\nconst hidden = 2\nexport * from "./index"',
            "js/src/b.ts": "\nexport default function b() {}",
            "rs/Cargo.toml": '[package]\nname = "r-s"',
            "rs/src/lib.rs": "mod a;\npub use a::S;\npub(crate) fn hidden() {}",
            "rs/src/a.rs": "pub struct S;",
        },
        ["a js/src/a.ts:1", "B js/src/b.ts:2", "Thing py/src/lib/_core.py:2", "S rs/src/a.rs:1"],
    ),
}


@pytest.mark.parametrize("name", PROJECTS)
def test_what_a_project_does(box, project, name):
    files, expected = PROJECTS[name]
    for path, content in files.items():
        box.write(path, content)
    found = report(project)["capabilities"]
    assert [f"{one['name']} {one['path']}:{one['line']}" for one in found] == expected


def test_half_written_code_is_read_as_far_as_it_goes():
    for files, _ in PROJECTS.values():
        for path in filter(grammar_of, files):
            source = files[path].encode()
            for cut in range(len(source)):
                for part in (source[:cut], source[:cut] + source[cut + 3 :]):
                    facts = facts_of(path, part)
                    assert all(one.line <= part.count(b"\n") + 1 for one in facts.signs)
