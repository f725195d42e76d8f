"""Compares flowplan's reading of a folder of real plans with the labels in its expected.json.

Usage: python benchmarks/plans_expected.py FOLDER
"""

import json
import sys
from pathlib import Path
from typing import Any

from flowplan.documents.importers import import_tasks
from flowplan.documents.plan_check import report
from flowplan.documents.plan_parser import parse_plan, read_plan

IMPORTED = ("spec-kit", "openspec", "kiro", "superpowers")


def differences(folder: Path, name: str, labels: dict[str, Any]) -> list[str]:
    path = folder / name
    imported = name.startswith(IMPORTED)
    result = report(parse_plan(import_tasks(path).plan_text) if imported else read_plan(path), None)
    tasks = [task for phase in result["phases"] for task in phase["tasks"]]
    read = {
        "ok": result["ok"],
        "phases": len(result["phases"]),
        "tasks": len(tasks),
        "tasks_done": sum(task["done"] for task in tasks),
        "verify_tags": sum(task["verify"] is not None for task in tasks),
        "deps": {phase["id"]: phase["depends_on"] for phase in result["phases"]},
    }
    wanted = {"phases": 0} | labels | {"ok": bool(labels.get("phases"))}
    if labels.get("deps_form") == "prose":
        del wanted["deps"]
    return [
        f"{key}: read {value}, labelled {wanted[key]}"
        for key, value in read.items()
        if wanted.get(key, value) != value
    ]


def main(folder: Path) -> int:
    expected = json.loads((folder / "expected.json").read_bytes())
    right = 0
    for name, labels in expected.items():
        wrong = differences(folder, name, labels)
        right += not wrong
        print("WRONG" if wrong else "ok   ", name, *wrong)
    print(f"{right} of {len(expected)} files read as labelled")
    return right != len(expected)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
