import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowplan.knowledge import note_text
from flowplan.knowledge.module_notes import ignoring, note_path
from flowplan.knowledge.note_text import Note, parse, points

DRAFT = (
    "# Cart\n\n- Prices are in dollars.\n- `total` adds\n  the lines up.\n- Tax is never added.\n"
)


def learn(text, draft, code="new"):
    return note_text.write(note_text.relearned(parse(text, "shop"), draft, code), "shop")


FIRST = learn("", DRAFT, "old")


def test_an_untouched_note_is_replaced_whole():
    assert parse(FIRST, "shop") == Note(
        "old",
        ("- Prices are in dollars.", "- `total` adds the lines up.", "- Tax is never added."),
    )
    assert parse(learn(FIRST, "Sells things."), "shop") == Note("new", ("- Sells things.",))


@pytest.mark.parametrize("where", ["# shop\n", "- Tax is never added.\n", "-->\n"])
def test_added_text_survives_wherever_it_was_put(where):
    added = "## Ask first\n\n```sh\n  make  prices\n```\n---\nRounding is the bank's."
    text = FIRST.replace(where, f"{where}{added}\n")
    for draft in ("- Something else.", DRAFT, "- A third thing."):
        text = learn(text, draft)
        assert parse(text, "shop").kept == added


def test_a_correction_and_a_deletion_outlast_an_agent_that_repeats_itself():
    text = FIRST.replace("dollars", "cents").replace("- Tax is never added.\n", "")
    for draft in (DRAFT, DRAFT.replace("Prices are", "All prices are"), DRAFT):
        text = learn(text, draft)
        assert text.count("Prices are in cents.") == 1 and "`total`" in text
        assert "dollars" not in text and "Tax" not in text


def test_a_line_moved_to_the_teams_section_is_theirs():
    text = FIRST.replace("- Tax", f"{note_text.PEOPLE}\n- Tax")
    assert parse(learn(text, "- Other."), "shop").kept == "- Tax is never added."


def test_saving_and_formatting_are_no_edits():
    saved = FIRST.replace("\n- ", "\n*   ").replace(".\n", ".  \n").replace("\n", "\r\n")
    note = parse(saved, "shop")
    assert (note.hash, note.kept, note.struck) == ("old", "", ())


def test_front_matter_stays_on_top():
    assert learn(f"---\ntags: [money]\n---\n{FIRST}", "x").startswith("---\ntags: [money]\n---\n")


@pytest.mark.parametrize("stamp", ["", "<!-- flowplan-note {broken -->"])
def test_without_a_stamp_all_is_a_persons(stamp):
    note = parse(f"# shop\n\nBy hand.\n{stamp}", "shop")
    assert (note.hash, note.kept) == ("", "By hand.")


def test_learning_settles_a_merge_conflict():
    ours, theirs = learn(FIRST, "- Ours.") + "Mine.\n", learn(FIRST, "- Theirs.") + "Yours.\n"
    text = f"<<<<<<< HEAD\n{ours}=======\n{theirs}>>>>>>> main\n"
    assert parse(text, "shop").hash == ""
    note = parse(learn(text, "- Both."), "shop")
    assert (note.learned, note.kept.split()) == (("- Both.",), ["Mine.", "Yours."])


PIECES = ["\n", "\n- ", "é", " ", "\r", "word ", "<!-- flowplan-note {} -->", "<!--", "-->", "\\"]
PIECES += ["## From the team", "# shop", "```", "---\n", "long " * 200, "1. ", "\u2028"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_no_draft_is_too_long_or_passes_for_a_person(draft):
    note = parse(learn("", draft), "shop")
    assert (note.hash, note.kept, note.struck) == ("new", "", ())
    assert len("\n".join(points(draft)).encode()) <= note_text.LONGEST


@pytest.mark.parametrize(
    ("glob", "out", "kept"),
    [
        ("vendor", "a/vendor/x.py", "vendors/x.py"),
        ("/vendor", "vendor/x.py", "a/vendor/x.py"),
        ("src/old/**", "src/old/x.py", "src/older/x.py"),
        ("**/migrations", "migrations/x.py", "migrations.py"),
        ("src/**/gen", "src/gen/x.py", "gen/x.py"),
        ("*.gen.ts", "a/b.gen.ts", "a/b.ts"),
        (".", "setup.py", "a/b.py"),
    ],
)
def test_learn_ignore(glob, out, kept):
    assert ignoring([glob]).match(out) and not ignoring([glob]).match(kept)


def test_no_two_modules_share_a_note():
    names = [".", "root", "_root", "__root", "a/_root", "a.b", "a/b"]
    assert len(set(map(note_path, names))) == len(names)
