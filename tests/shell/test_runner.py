import tracemalloc

from flowplan.shell.history import History
from flowplan.shell.recording import Caller
from flowplan.shell.runner import KEPT_BYTES, excerpt, run_recorded


def test_a_flood_of_output_is_cut_in_the_middle_and_never_held(project):
    tracemalloc.start()
    try:
        flood = "echo first; head -c 60000000 /dev/zero; echo last"
        result = run_recorded(project, Caller("cli"), flood, project.root, {})
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.output.startswith("first") and result.output.endswith("last\n")
    assert "bytes cut ..." in result.output and peak < 20 * KEPT_BYTES
    kept = History(project).output(1)
    assert kept.startswith("first") and kept.endswith("last\n") and "too long to keep" in kept
    assert len(kept) < 5_200_000


def test_an_excerpt_keeps_the_first_error_and_the_end():
    output = "collecting\n" * 500 + ">  assert a == b\nE  assert 1 == 2\n" + "coverage\n" * 900
    kept = excerpt(output + "1 failed")
    assert ">  assert a == b\nE  assert 1 == 2" in kept and kept.endswith("1 failed")
    assert "output cut" in kept and len(kept) < 5000
    assert excerpt("Error: short") == "Error: short"
