"""`/note`. It costs no request, and leaves the conversation in the middle of whatever it is."""

from flowplan.claude_code import typed
from flowplan.claude_code.answers import Say
from flowplan.claude_code.wording import with_slash_commands
from flowplan.ladder import noting
from flowplan.project.errors import FlowError
from flowplan.project.layout import Project
from flowplan.project.templates import render


def answer(project: Project, text: str) -> Say:
    if text.strip() in ("-help", "--help", "-h"):
        return Say(render("help", command="note"))
    try:
        verb, name = typed.verb(text)
        if verb == "show":
            result = noting.answer(
                project, None, None, None, typed.unquoted(name.removeprefix("="))
            )
        else:
            words, flags = typed.prose("note", text, values="kind title")
            result = noting.answer(
                project, words or None, flags.get("kind"), flags.get("title"), None
            )
    except FlowError as error:
        return Say(with_slash_commands(str(error)))
    said = noting.answer_text(result)
    return Say(said if "text" in result else with_slash_commands(said))
