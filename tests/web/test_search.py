import re

from playwright.sync_api import expect

from tests.support.browser import serious_faults


def test_results_lead_to_features_cards_and_lines_and_stay_text(box, client):
    box.write("flow/discovery/discovery_refund_v1.md", "# Discovery\n")
    box.write("pay.py", "\n# A refund <script>\n")
    card = box.json("board", "create", "--title", "Refund <script>")["id"]
    for address in ("/search", "/search/palette"):
        html = client.get(address, params={"q": "refund"}).text
        for target in ("/features/refund", f"/board?card={card}", "/code/pay.py#L2"):
            assert f'href="{target}"' in html
        assert "<mark>Refund</mark> &lt;script&gt;" in html and "<script>" not in html
    for odd in ("", '"', "(*", "a " * 600):
        assert client.get("/search", params={"q": odd}).status_code == 200


def test_local_documents_are_searched_but_no_other_ignored_text(box, client):
    box.write(".gitignore", "private.md\n")
    box.write("private.md", "# Refund secretly\n\n## BOT\n- [ ] Do it\n")
    (box.root / ".flowdeck/linked").mkdir(parents=True)
    (box.root / ".flowdeck/linked/TODO.md").symlink_to("../../private.md")
    box.write("flow/.gitignore", "# share=local\n*\n")
    box.write("flow/debug/session.md", "# Refund secretly\n")
    box.write("flow/brain/notes/ours.md", "# Refund openly\n")
    for address in ("/search?q=refund", "/knowledge"):
        html = client.get(address).text
        assert "openly" in html and "secretly" not in html
    assert client.get("/knowledge/flow/debug/session.md").status_code == 404


def test_search_from_the_keyboard_lands_on_the_line(box, page):
    box.write("shop/tax.py", "x = 1\n" * 200 + "# Rounds half to even.\n" + "y = 2\n" * 100)
    box.write("shop/notes.txt", "It rounds.\nHalf of it.\n")
    palette, chosen = page.locator("#palette"), page.locator("[aria-selected=true]")

    page.keyboard.press("/")
    page.keyboard.type("rounds half")
    expect(page.locator("#palette-found a")).to_have_count(2)
    expect(page.locator("#palette-list")).to_have_attribute("aria-busy", "false")
    page.keyboard.press("ArrowDown")
    expect(chosen).to_contain_text("shop/notes.txt")
    assert serious_faults(page) == []
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("/code/shop/tax.py#L201$"))
    expect(page.locator(".chosen")).to_contain_text("Rounds half to even")
    expect(page.locator(".chosen")).to_be_in_viewport()

    page.keyboard.press("Control+k")
    expect(palette).to_be_visible()
    page.keyboard.press("Escape")
    expect(palette).to_be_hidden()
    page.keyboard.press("Control+k")
    page.keyboard.type("hist")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("/history$"))
