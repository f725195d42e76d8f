import shutil

from flowplan.knowledge.map_report import report

APP = "from flask import Flask\nfrom web.views import pages\napp = Flask(__name__)\n"
VIEWS = "from flask import Blueprint\npages = Blueprint('p', __name__)\n"
MANIFEST = "[build-system]\n[project]\nname = 'web'\n[project.scripts]\n%s = 'web.tools:main'\n"
EDITS = [
    ("pyproject.toml", MANIFEST % "serve"),
    ("web/__init__.py", "from web.tools import main\n__all__ = ['main']\n"),
    ("web/tools.py", "def main(): ...\n"),
    ("web/views.py", VIEWS),
    ("web/app.py", APP + "app.register_blueprint(pages, url_prefix='/v1')\n"),
    ("web/more.py", "x = 1\n"),
    ("web/views.py", VIEWS + "@pages.get('/a')\ndef a(): ...\n"),
    ("web/app.py", APP + "app.register_blueprint(pages, url_prefix='/v2')\n"),
    ("web/tools.py", "\n\n\ndef main(): ...\n"),
    ("pyproject.toml", MANIFEST % "start"),
    ("web/more.py", "from web.app import app\n@app.get('/b')\ndef b(): ...\n"),
    ("web/more.py", "# @generated\nfrom web.app import app\n@app.get('/b')\ndef b(): ...\n"),
]


def test_after_any_edit_a_refresh_shows_what_a_cold_map_does(box, project):
    seen = []
    for name, text in EDITS:
        box.write(name, text)
        refreshed = report(project)
        assert report(project) == refreshed
        shutil.rmtree(project.scratch / "map")
        assert report(project) == refreshed
        seen.append(refreshed["capabilities"])
    assert all(before != after for before, after in zip(seen[5:], seen[6:], strict=False))
    assert {"start", "GET /v2/a", "main"} <= {one["name"] for one in seen[-1]}
