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
    "yargs": (
        {
            "cli.js": """require('yargs').command('serve [port]', 'Serve', f, g)
.command('db', 'Data', (y) => y.command('seed', 'Seed'))
.command({command: 'sync <a>', handler})
.command(['start', 'up'], 'Start')
.command('$0', 'Default')""",
        },
        ["db cli.js:2", "db seed cli.js:2", "serve cli.js:1", "start cli.js:4", "sync cli.js:3"],
    ),
    "fastify": (
        {
            "app.js": """import users from './users.js'
const app = Fastify({logger: true})
app.register(users, {prefix: '/users'})
app.route({method: ['GET', 'HEAD'], url: '/up', handler: up})
app.register(async (api) => { api.get('/in', async (request) => 1) }, {prefix: '/v1'})""",
            "users.js": "export default async function (fastify) {\nfastify.get('/:id', {schema}, one)\nfastify.post('/new', {schema, handler: add}) }",
        },
        [
            *("GET,HEAD /up app.js:4", "GET /users/:id users.js:2"),
            *("POST /users/new users.js:3", "GET /v1/in app.js:5"),
        ],
    ),
    "hono": (
        {
            "app.ts": "import books from './books'\nconst app = new Hono<Env>().basePath('/api')\napp.route('/books', books)",
            "books.ts": "const books = new Hono()\n.get('/:id', (c) => c.json(1))\nbooks.post('/new', add)\nexport default books",
        },
        ["GET /api/books/:id books.ts:2", "POST /api/books/new books.ts:3"],
    ),
    "koa": (
        {
            "a.js": "const router = new Router({prefix: '/a'})\nrouter.get('/b', b)\napp.use(router.routes())"
        },
        ["GET /a/b a.js:2"],
    ),
    "astro": (
        {
            "package.json": '{"dependencies": {"astro": "1"}}',
            "src/pages/blog/index.astro": "",
            "src/pages/_part.astro": "",
            "src/pages/feed.xml.ts": "export const GET = () => 1",
        },
        ["/blog src/pages/blog/index.astro:1", "GET /feed.xml src/pages/feed.xml.ts:1"],
    ),
    "vue, angular and tanstack routers": (
        {
            "vue.js": "import {createRouter} from 'vue-router'\ncreateRouter({routes: [{path: '/u/:id', component: U,\nchildren: [{path: 'posts', components: {default: P}}]}]})",
            "ng.ts": "import {Routes} from '@angular/router'\nexport const all: Routes = [{path: '', component: Home},\n{path: 'a', children: [{path: ':id', loadComponent: () => import('./a')}]},\n{path: 'old', redirectTo: 'a'}]",
            "tan.tsx": "import {createFileRoute} from '@tanstack/react-router'\nexport const Route = createFileRoute('/_auth/posts/$id')({component: P})",
        },
        [
            *("/ ng.ts:2", "/a/:id ng.ts:3", "/posts/$id tan.tsx:2"),
            *("/u/:id vue.js:2", "/u/:id/posts vue.js:3"),
        ],
    ),
    "urfave/cli": (
        {
            "v2/a.go": """package a
var app = &cli.App{Name: "shop", Commands: []*cli.Command{
{Name: "db", Flags: []cli.Flag{&cli.StringFlag{Name: "url"}},
Subcommands: []*cli.Command{{Name: "seed"}}}}}""",
            "v3/a.go": 'package a\nvar app = &cli.Command{Name: "till",\nCommands: []*cli.Command{{Name: "open"}}}',
        },
        ["shop db v2/a.go:3", "shop db seed v2/a.go:4", "till v3/a.go:2", "till open v3/a.go:3"],
    ),
    "gorilla": (
        {
            "a.go": """package a
func f() { r := mux.NewRouter(); s := r.PathPrefix("/api").Subrouter()
s.HandleFunc("/a/{id}", one).Methods("GET", http.MethodPut)
s.Methods("POST").Path("/b").HandlerFunc(add) }""",
        },
        ["GET,PUT /api/a/{id} a.go:3", "POST /api/b a.go:4"],
    ),
    "echo": (
        {
            "a.go": 'package a\nfunc f() { e := echo.New(); g := e.Group("/admin", auth)\ng.GET("/:id", one)\ne.POST("/in", in, limit) }',
        },
        ["GET /admin/:id a.go:3", "POST /in a.go:4"],
    ),
    "fiber": (
        {
            "a.go": """package a
func f() { app := fiber.New(); api := app.Group("/api"); v1 := api.Group("/v1", auth)
v1.Get("/list", func(c *fiber.Ctx) error { return nil })
app.All("/any", h) }""",
        },
        ["ALL /any a.go:4", "GET /api/v1/list a.go:3"],
    ),
    "rocket": (
        {
            "Cargo.toml": '[package]\nname = "shop"',
            "src/main.rs": """mod users;
#[get("/up?<full>")]
fn up() {}
#[launch]
fn rocket() -> _ { rocket::build().mount("/", routes![up]).mount("/users", routes![users::add]) }""",
            "src/users.rs": '#[post("/new", data = "<user>")]\npub fn add() {}',
        },
        ["shop src/main.rs:1", "GET /up?<full> src/main.rs:2", "POST /users/new src/users.rs:1"],
    ),
    "clap's builder": (
        {
            "Cargo.toml": '[package]\nname = "shop"',
            "src/main.rs": """use clap::Command;
fn main() { Command::new("shop").subcommand(Command::new("db").arg(Arg::new("url"))
.subcommand(Command::new("seed")))
.subcommands([Command::new("up")]); std::process::Command::new("git"); }""",
        },
        [
            *("shop src/main.rs:2", "shop db src/main.rs:2"),
            *("shop db seed src/main.rs:3", "shop up src/main.rs:4"),
        ],
    ),
    "jax-rs": (
        {
            "A.java": '@Path("a") public class A {\n@GET void all() {}\n@DELETE @Path("{id}") void drop() {} }'
        },
        ["GET /a A.java:2", "DELETE /a/{id} A.java:3"],
    ),
    "picocli": (
        {
            "A.java": '@Command(name = "shop", subcommands = {Db.class}) class A {\n@Command void up() {} }',
            "Db.java": '@CommandLine.Command(name = "db") class Db {\n@CommandLine.Command(name = "seed") void s() {} }',
        },
        ["shop A.java:1", "shop db Db.java:1", "shop db seed Db.java:2", "shop up A.java:2"],
    ),
    "java library": (
        {
            "src/main/java/kit/A.java": "package kit;\npublic interface A {}\nclass Hidden {}",
            "src/main/java/kit/internal/B.java": "package kit.internal;\npublic class B {}",
        },
        ["A src/main/java/kit/A.java:2"],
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
