from flowplan.knowledge.module_notes import Notebook, file_note
from tests.support.sandbox import wait_until


def test_links_resolve_and_give_backlinks(box, client):
    box.write("flow/brain/ideas/offline.md", "# Offline <b>mode</b>\n\n## Why\n")
    links = "[[offline#Why|the *idea*]] [[nobody]] `[[offline]]` [code](../../README.md#L1)"
    box.write("flow/contracts/a_contract.md", f"# Stripe\n\n{links}\n")
    box.write("flow/resources/p.md", "# Retries\n\n[It](../brain/ideas/offline.md) [[offline")
    html = client.get("/knowledge/flow/contracts/a_contract.md").text
    assert '<a href="/knowledge/flow/brain/ideas/offline.md#h-why">the *idea*</a>' in html
    assert '<a href="/search?q=nobody">' in html and "<code>[[offline]]</code>" in html
    assert 'href="/code/README.md#L1"' in html
    html = client.get("/knowledge/offline").text
    assert ">Stripe<" in html and ">Retries<" in html and "<b>" not in html
    for shelf, title in {"notes": "Offline", "patterns": "Retries", "contracts": "Stripe"}.items():
        assert title in client.get(f"/knowledge?shelf={shelf}").text
    assert "No brainstorms yet" in client.get("/knowledge?shelf=brainstorms").text


def test_pages_that_are_ignored_or_linked_from_outside_are_not_shown(box, client):
    box.write(".gitignore", "mine.md\n")
    box.write("flow/brain/notes/mine.md", "# Private\n\n[[ours]]\n")
    box.write("flow/brain/notes/ours.md", "# Ours\n")
    (box.outside / "far.md").write_text("# Private\n\n[[ours]]\n")
    (box.root / "flow/resources").symlink_to(box.outside)
    for address in ("/knowledge", "/knowledge?shelf=patterns", "/knowledge/ours"):
        assert "Private" not in client.get(address).text
    for path in ("flow/brain/notes/mine.md", "flow/resources/far.md"):
        assert client.get(f"/knowledge/{path}").status_code == 404


def test_a_drifted_note_is_marked_and_learned_again(box, project, client):
    box.write("shop/cart.py", "ITEMS = 1\n")
    box.agent('echo "- Counts two items." > "$FLOWPLAN_OUTPUT"')
    assert "no note" in client.get("/knowledge").text
    file_note(project, Notebook(project).modules["shop"], "- Counts one item.")
    html = client.get("/knowledge/modules/shop").text
    assert "Counts one item" in html and "Re-learn" not in html and "flowplan-note" not in html
    box.write("shop/cart.py", "ITEMS = 2\n")
    for address in ("/knowledge", "/knowledge/modules/shop", "/map?module=shop"):
        assert "Re-learn" in client.get(address).text
    assert client.post("/knowledge/learn", data={"module": "--global"}).status_code == 404
    assert client.post("/knowledge/learn", data={"module": "shop"}).status_code == 200
    wait_until(lambda: "Counts two items" in box.read("flow/brain/modules/shop.md"))
    assert "Re-learn" not in client.get("/knowledge").text


def test_the_button_does_not_vouch_for_an_agent_that_came_through_git(box, client):
    box.write("shop/cart.py", "ITEMS = 1\n")
    box.agent("true")
    box.commit()
    box.git("reflog", "expire", "--expire=all", "--all")  # As if it were made elsewhere.
    answer = client.post("/knowledge/learn")
    assert answer.status_code == 409 and "commands.agent" in answer.json()["error"]
