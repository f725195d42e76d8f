from flowplan.executor import events, rules
from flowplan.executor.run import Run
from flowplan.project import journal
from tests.support.sandbox import phase

# Each agent waits until the run has the number of worktrees that is right for its moment.
AGENT = """
until_there_are() { until [ "$(git worktree list | wc -l)" = $(($1 + 1)) ]; do sleep 0.05; done; }
case $FLOWPLAN_PHASE in
  1) until_there_are 3;;
  2|3|4) pwd >> "$OUTSIDE/places"
    until [ "$(wc -l < "$OUTSIDE/places")" = 3 ]; do sleep 0.05; done;;
  5) until_there_are 1;;
esac
touch $FLOWPLAN_PHASE
"""


def test_worktrees_are_made_ahead_and_removed_while_agents_work(box):
    middle = [phase(n, "Add", f"test -f {n}", needs="Phase 1") for n in (2, 3, 4)]
    last = phase(5, "Add", "test -f 5", needs="Phase 2, Phase 3, Phase 4")
    box.plan(phase(1, "Add", "test -f 1"), *middle, last)
    box.agent(AGENT)
    box.settings(commands_setup='echo ran >> "$OUTSIDE/set-ups"')

    assert box.json("execute-plan", "--yes")["delivered"]

    assert len(set((box.outside / "places").read_text().splitlines())) == 3
    assert (box.outside / "set-ups").read_text().count("ran") == 3
    assert box.worktrees() == []


def test_the_last_phases_worktree_is_kept_for_the_final_checks(box, project):
    box.plan(phase(1, "Add", "test -f 1"))
    box.agent("touch 1")
    box.run("execute-plan", "--yes")
    entries, _ = journal.read_from(Run(project, "demo").folder / "journal.jsonl")
    runs = []
    for entry in entries:
        events.apply(runs, entry)
        if entry["type"] == "merged":
            assert rules.spares_wanted(runs[-1]) == (0, 1)
    assert runs[-1].delivered
