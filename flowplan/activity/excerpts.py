"""Other people's text, made fit to show on one line."""

from flowplan.project.secrets import Masker

LONGEST = 400
READ = 20_000  # Characters searched for secrets: far more than is shown, so none is cut in two.


def excerpt(text: str, masker: Masker) -> str:
    line = " ".join(masker.mask(text[:READ]).split())
    line = line if len(line) <= LONGEST else f"{line[: LONGEST - 1]}…"
    return "".join(character if character.isprintable() else "\ufffd" for character in line)
