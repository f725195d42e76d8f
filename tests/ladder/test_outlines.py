"""A listing reads finished journals from a cache, and must say what the journals say."""

from flowplan.executor import events
from flowplan.ladder import proofs, status
from tests.support.sandbox import phase


def test_a_listing_follows_the_journal_and_folds_it_once(box, project, monkeypatch):
    def listed():
        return status.overview(project)["features"][0]["next"]

    box.agent("touch $FLOWPLAN_PHASE-$(wc -l < $OUTSIDE/turns | tr -d ' ')")
    for version in (1, 2):
        box.plan(phase(1, "Add it", f"test -f 1-{version}"), version=version)
        box.run("execute-plan", "demo", "--yes")
        files = {path: path.stat().st_mtime_ns for path in project.state.rglob("*")}
        assert status.resume_context(project)
        assert files == {path: path.stat().st_mtime_ns for path in project.state.rglob("*")}
        assert listed() == "review-code"
    whole = proofs.standing(project, "demo")
    recent = proofs.recent(whole)
    assert (len(recent.run.history), len(whole.run.history)) == (1, 2)
    assert status.of_feature(recent) == status.of_feature(whole)

    with monkeypatch.context() as patch:
        patch.delattr(events, "apply")
        assert [one.next for one in proofs.everything(project)] == ["review-code"]

    box.plan(phase(1, "Fail", "false"), version=3)
    box.run("execute-plan", "demo", "--yes", code=1)
    assert proofs.everything(project)[0].outline is None and listed() == "execute-plan"
