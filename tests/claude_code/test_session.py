"""The quick first look that spares a hook the loading of the ladder."""

from flowplan.claude_code.session import Session


def test_a_stage_hears_of_tools_once_its_document_or_a_budget_exists(box, project):
    session = Session(project, "one")
    writing = {"stage": "discovery", "feature": "demo", "output": "flow/d.md", "prompt": ""}
    session.data = {"writing": writing, "transcript": [0]}
    assert session.is_listening("Stop") and not session.is_listening("PostToolBatch")

    document = box.write("flow/d.md", "# Discovery\n")
    assert session.is_listening("PostToolBatch")

    document.unlink()
    box.settings(budget_usd=5)
    assert session.is_listening("PostToolBatch")
