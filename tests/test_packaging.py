"""The wheel, installed outside the checkout, holds all that flowplan needs."""

import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

CHECKOUT = Path(__file__).parent.parent


def python(*args):
    subprocess.run([sys.executable, *args], check=True, capture_output=True)


def install_wheel(folder):
    """With no network: the dependencies are borrowed from the running environment."""
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", folder, CHECKOUT)
    venv.create(home := folder / "venv", symlinks=True)
    (wheel,) = folder.glob("*.whl")
    pip = ["-m", "pip", "--python", home / "bin/python"]
    python(*pip, "install", "--no-index", "--no-deps", "--no-compile", wheel)
    # A path in a .pth file brings no other .pth along, so the editable install stays out.
    (packages,) = home.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return home / "bin"


def test_the_installed_wheel_sets_a_project_up_and_runs_the_ladder(box, tmp_path):
    programs = install_wheel(tmp_path / "First Last")
    where = box.shell([programs / "python", "-c", "import flowplan; print(flowplan.__file__)"])
    assert Path(where.stdout.strip()).is_relative_to(programs.parent)

    assert box.shell([programs / "flowplan", "init"]).returncode == 0
    assert box.exists(".claude/commands/execute-plan.md")
    assert str(programs) in box.read(".claude/settings.local.json")

    demo = box.shell([programs / "flowplan", "demo", "--json"])
    assert demo.returncode == 0, demo.stdout + demo.stderr
    result = json.loads(demo.stdout)
    assert (result["agent"], result["next"]) == ("recorded", "done")
    assert sum(row["repairs"] for row in result["phases"]) == 1
