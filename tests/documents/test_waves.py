from flowplan.documents import waves
from flowplan.documents.plan import Phase, Plan


def plan_of(*rows):
    return Plan("", tuple(Phase(i, title, (), tuple(on), weight) for i, title, on, weight in rows))


DIAMOND = plan_of(
    ("1", "Types", "", 2), ("2", "API", "1", 3), ("3", "UI", "1", 8), ("4", "E2E testing", "1", 2)
)


def test_the_tests_phase_runs_last_and_alone():
    assert waves.dependencies(DIAMOND)["4"] == ("1", "2", "3")
    assert waves.waves(DIAMOND) == [["1"], ["2", "3"], ["4"]]


def test_test_must_be_a_word_of_the_title():
    assert waves.waves(plan_of(("1", "A", "", 1), ("2", "Latest news", "", 1))) == [["1", "2"]]


def test_a_tests_phase_that_another_needs_makes_no_cycle():
    plan = plan_of(("1", "A", "", 1), ("2", "Docs", "3", 1), ("3", "Tests", "", 1))
    assert waves.waves(plan) == [["1"], ["3"], ["2"]]


def test_paths_are_weighted_by_complexity():
    assert waves.remaining_path(DIAMOND) == {"1": 12, "2": 5, "3": 10, "4": 2}
    assert waves.critical_path(DIAMOND) == ["1", "3", "4"]
    assert waves.speedup(DIAMOND) == 15 / 12


def test_only_ancestors_count_implied_edges():
    assert waves.dependents(DIAMOND, "1") == ["2", "3", "4"]
    assert waves.dependents(DIAMOND, "2") == []
    assert waves.ancestors(DIAMOND, "4") == ["1", "2", "3"]


def test_an_empty_plan():
    empty = plan_of()
    assert (waves.waves(empty), waves.critical_path(empty), waves.speedup(empty)) == ([], [], 1)
