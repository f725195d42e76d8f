import tracemalloc

from flowplan.shell.runner import KEPT_BYTES, run_command


def test_a_flood_of_output_is_cut_in_the_middle_and_never_held(tmp_path):
    tracemalloc.start()
    try:
        result = run_command("echo first; head -c 100000000 /dev/zero; echo last", tmp_path, {})
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.output.startswith("first") and result.output.endswith("last\n")
    assert "bytes cut ..." in result.output and peak < 20 * KEPT_BYTES
