import tracemalloc

from flowplan.shell.runner import KEPT_BYTES, excerpt, run_command


def test_a_flood_of_output_is_cut_in_the_middle_and_never_held(tmp_path):
    tracemalloc.start()
    try:
        result = run_command("echo first; head -c 100000000 /dev/zero; echo last", tmp_path, {})
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.output.startswith("first") and result.output.endswith("last\n")
    assert "bytes cut ..." in result.output and peak < 20 * KEPT_BYTES


def test_an_excerpt_keeps_the_first_error_and_the_end():
    output = "collecting\n" * 500 + ">  assert a == b\nE  assert 1 == 2\n" + "coverage\n" * 900
    kept = excerpt(output + "1 failed")
    assert ">  assert a == b\nE  assert 1 == 2" in kept and kept.endswith("1 failed")
    assert "output cut" in kept and len(kept) < 5000
    assert excerpt("Error: short") == "Error: short"
