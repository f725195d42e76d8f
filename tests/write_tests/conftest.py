"""A small Python project, measured by the real coverage.py, and a run made in this process."""

import pytest

from flowplan.board.terminal import Table
from flowplan.project.layout import find_project
from flowplan.shell import orphans
from tests.board.table import Quiet

# 8 statements, of which the first test runs 5: the four `def`s and one `return`.
CALC = "".join(f"def {name}():\n    return {n}\n\n\n" for n, name in enumerate("abcd"))
FIRST_TEST = """import unittest
from pkg import calc


class T(unittest.TestCase):
    def test_a(self):
        self.assertEqual(calc.a(), 0)
"""
# For an agent's script: `cover b 1` adds a test that b() gives 1.
COVER = r"""
cover() { sed "s/test_a/test_$1/; s/a(), 0/$1(), $2/" "$OUTSIDE/first" > tests/test_$1.py; }
turn=$(wc -l < "$OUTSIDE/turns")
"""
COMMAND = "python3 -m coverage run -m unittest -q && python3 -m coverage xml -q"


@pytest.fixture
def calc(box):
    box.write("pkg/__init__.py", "")
    box.write("pkg/calc.py", CALC)
    box.write("tests/__init__.py", "")
    box.write("tests/test_a.py", FIRST_TEST)
    (box.outside / "first").write_text(FIRST_TEST)
    box.agent("")
    box.settings(commands_coverage=COMMAND)
    box.commit()
    return box


@pytest.fixture
def write_tests(calc, monkeypatch):
    for name, value in calc.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv(orphans.OWNER, "")  # Owning a run sets it.

    def run(script, *words, code=0):
        calc.agent(COVER + script)
        table = Table(find_project(calc.root), screen := Quiet(), yes=True)
        table.write_tests(list(words), calc.root, "")
        assert table.code == code, screen.said
        return table.result | {"said": screen.said}

    return run
