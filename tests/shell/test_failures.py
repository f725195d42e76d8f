"""The samples are cut from real runs, with the folder's name changed."""

import pytest

from flowplan.shell.failures import failure_names

PYTEST = """\
FE.F                                                                     [100%]
==================================== ERRORS ====================================
_______________________ ERROR collecting tests/test_b.py _______________________
ImportError while importing test module '/one/app/tests/test_b.py'.
tests/test_b.py:1: in <module>
___________________________ ERROR at setup of test_e ___________________________
E   RuntimeError: no - db
=================================== FAILURES ===================================
________________________________ test_p[a - b] _________________________________
/one/app/tests/test_a.py:5: AssertionError: assert 'a - b' == 1
_________________________________ TestK.test_m _________________________________
tests/test_a.py:9: in test_m
"""
PYTEST_SUMMARY = """\
=========================== short test summary info ============================
FAILED tests/test_a.py::test_p[a - b] - AssertionError: assert 'a - b' == 1
FAILED tests/test_a.py::TestK::test_m - assert 0
ERROR tests/test_b.py
ERROR tests/test_a.py::test_e - RuntimeError: no - db
2 failed, 1 passed, 2 errors in 0.02s
"""
PYTEST_VERBOSE = """\
tests/test_a.py::test_p[a - b] FAILED                                    [ 25%]
tests/test_a.py::test_e ERROR                                            [ 50%]
tests/test_a.py::test_ok PASSED                                          [ 75%]
"""
UNITTEST = """\
======================================================================
ERROR: test_s (u.T.test_s) (i=1)
  File "/one/app/u.py", line 7, in test_s
FAIL: test_f (u.T.test_f)
Ran 2 tests in 0.000s
FAILED (failures=1, errors=1)
"""
JEST = """\
FAIL ./a.test.js
  sum
    ✕ adds 1 (3 ms)
    ✓ ok
  ● sum › adds 1
    expect(received).toBe(expected) // Object.is equality
FAIL ./b.test.js
  ● Test suite failed to run
Tests:       1 failed, 1 passed, 2 total
"""
VITEST = """\
\x1b[41m\x1b[1m FAIL \x1b[22m\x1b[49m b.test.js\x1b[2m [ b.test.js ]\x1b[22m
- /one/app/b.test.js
 ❯ b.test.js:1:1
 FAIL  a.test.js > sum > adds 1
AssertionError: expected 1 to be 2 // Object.is equality
"""
NODE_TAP = """\
not ok 1 - /one/app/m.mjs
  location: '/one/app/m.mjs:1:1'
    not ok 1 - adds
    ok 2 - ok
    not ok 3 - later # TODO
not ok 2 - sum
"""
NODE_SPEC = """\
✖ /one/app/m.mjs (68.233349ms)
▶ sum
  ✖ adds (0.844019ms)
  ✔ ok (0.105287ms)
  ✖ later (0.131436ms) # TODO
✖ sum (1.942157ms)
✖ failing tests:
test at n.mjs:2:21
"""
GO = """\
# ex/m/b [ex/m/b.test]
b/b.go:2:11: undefined: nope
--- FAIL: TestA (0.00s)
    --- FAIL: TestA/x_y (0.00s)
        a_test.go:3: took 3ms
FAIL
FAIL\tex/m/a\t0.002s
FAIL\tex/m/b [build failed]
"""
CARGO = """\
test t::b ... ok
test t::a ... FAILED
thread 't::a' (20162) panicked at src/lib.rs:5:37:
test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.08s
test src/lib.rs - f (line 1) ... FAILED
"""
RUSTC = """\
error[E0425]: cannot find function `nope` in this scope
 --> src/lib.rs:6:12
"""
RUFF = """\
F401 [*] `os` imported but unused
 --> l.py:1:8
help: Remove unused import: `os`
F811 Redefinition of unused `f` from line 3
 --> l.py:4:5
"""
RUFF_CONCISE = "l.py:1:8: F401 [*] `os` imported but unused\nFound 1 error.\n"
MYPY = 'l.py:4: error: Name "f" already defined on line 3  [no-redef]\n'
ESLINT = """\
/one/app/l.js
  1:5  error    'a' is assigned a value but never used  no-unused-vars
  1:9  warning  'b' is not defined                      no-undef

✖ 2 problems (1 error, 1 warning)
"""
MISTYPED = "error TS2322: Type 'string' is not assignable to type 'number'."
UNUSED = "l.py: F401 `os` imported but unused"

SAMPLES = {
    "pytest": (
        PYTEST + PYTEST_SUMMARY,
        {
            "tests/test_a.py::test_p[a - b]",
            "tests/test_a.py::TestK::test_m",
            "tests/test_a.py::test_e",
            "tests/test_b.py",
        },
    ),
    "pytest -rN": (PYTEST, {"tests/test_b.py", "test_e", "test_p[a - b]", "TestK.test_m"}),
    "pytest -v": (PYTEST_VERBOSE, {"tests/test_a.py::test_p[a - b]", "tests/test_a.py::test_e"}),
    "unittest": (UNITTEST, {"test_s (u.T.test_s) (i=1)", "test_f (u.T.test_f)"}),
    "jest": (JEST, {"a.test.js › sum › adds 1", "b.test.js › Test suite failed to run"}),
    "vitest": (VITEST, {"b.test.js", "a.test.js > sum > adds 1"}),
    "node tap": (NODE_TAP, {"m.mjs", "adds", "sum"}),
    "node spec": (NODE_SPEC, {"m.mjs", "adds", "sum"}),
    "go test": (
        GO,
        {"ex/m/a TestA", "ex/m/a TestA/x_y", "ex/m/b [build failed]", "b/b.go: undefined: nope"},
    ),
    "go vet": ("# [ex/m/b]\nvet: b/b.go:2:11: undefined: nope\n", {"b/b.go: undefined: nope"}),
    "cargo": (CARGO, {"t::a", "src/lib.rs - f"}),
    "cargo -q": (". 1/2\nt::a --- FAILED\n", {"t::a"}),
    "rustc": (RUSTC, {"src/lib.rs: error[E0425]: cannot find function `nope` in this scope"}),
    "ruff": (RUFF, {UNUSED, "l.py: F811 Redefinition of unused `f` from line"}),
    "ruff concise": (RUFF_CONCISE, {UNUSED}),
    "mypy": (MYPY, {'l.py: error: Name "f" already defined on line [no-redef]'}),
    "eslint": (ESLINT, {"l.js: 'a' is assigned a value but never used no-unused-vars"}),
    "tsc": (f"t.ts(1,5): {MISTYPED}\n", {f"t.ts: {MISTYPED}"}),
    "tsc --pretty": (f"t.ts:1:5 - {MISTYPED}\n", {f"t.ts: {MISTYPED}"}),
}


@pytest.mark.parametrize("runner", SAMPLES)
def test_names_what_failed_wherever_it_ran(runner):
    output, names = SAMPLES[runner]
    assert failure_names(output) == names
    elsewhere = output.replace("/one/app", "/First Last/work/tree").replace("\n", "\r\n")
    assert failure_names(elsewhere) == names


def test_a_finding_that_only_moved_is_not_new():
    assert failure_names(MYPY.replace("4", "40").replace("3", "39")) == failure_names(MYPY)


def test_a_second_finding_of_the_same_kind_is_new():
    twice = RUFF_CONCISE + RUFF_CONCISE.replace("1:8", "9:8")
    assert failure_names(twice) - failure_names(RUFF_CONCISE) == {f"{UNUSED} (#2)"}


def test_other_output_names_nothing():
    log = "ERROR db.py - retrying\nFAILED to connect\n12:30:01: started\nok  \tex/m/a\t0.002s\n"
    assert failure_names(log + "PASS ./a.test.js\n  ● Console\n3 passed in 0.1s\n") == set()
