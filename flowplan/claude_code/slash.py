"""The slash commands. Whatever returns no words for the model costs no request."""

import re
from collections.abc import Callable

from flowplan.claude_code import spend, typed
from flowplan.claude_code.answers import Say
from flowplan.claude_code.steps import INLINE_DIFF_BYTES, Steps
from flowplan.claude_code.typed import Flags
from flowplan.executor.proposal import Proposal
from flowplan.executor.summary import summarize, summary_text
from flowplan.ladder import (
    answering,
    chain,
    configuring,
    executing,
    proofs,
    publishing,
    review,
    stages,
    status,
)
from flowplan.ladder.assignment import Assignment
from flowplan.ladder.publication import Publication
from flowplan.project.errors import BadInput, NotFound
from flowplan.project.settings import load_settings
from flowplan.project.templates import render

# These need no dash. A longer sentence, "cost centres for invoices", asks for a feature.
_REPORT = re.compile(r"agents$|cost($|\s+(by\s|-|\S+(\s+-|$)))")
_RESUME = (
    "Tell the user, in a few lines, where this work stands and the next command. Change nothing."
)


def run(steps: Steps, command: str, text: str) -> Say:
    if typed.wants_help(text):
        return Say(render("help", command=command))
    if command in ("brainstorm", "create-contract", "learn"):
        from flowplan.claude_code import companions

        return companions.run(steps, command, text)
    if command not in ("flow", "resume-work"):
        steps.require_idle()
    return _COMMANDS[command](steps, text)


def _write(steps: Steps, assignment: Assignment, request: str, yes: bool) -> Say:
    if load_settings(steps.project).autopilot:
        chain.require_confirmed(steps.project, yes)
        chain.take_on(steps.project, assignment, request)
        steps.data["chain"] = assignment.feature
    return steps.write(assignment)


def _discovery(steps: Steps, text: str) -> Say:
    return _discover(steps, *typed.request(text))


def _discover(steps: Steps, request: str, feature: str | None, yes: bool) -> Say:
    one = stages.feature_for(steps.project, request, feature)
    can_ask = steps.session.attended and not load_settings(steps.project).autopilot
    return _write(steps, stages.discovery(one, request, can_ask=can_ask), request, yes)


def _plan(steps: Steps, text: str) -> Say:
    request, feature, yes = typed.request(text)
    return _write(steps, stages.first_for_plan(steps.project, request, feature), request, yes)


def _execute(steps: Steps, text: str) -> Say:
    flags = Flags("execute-plan", switches="yes dry-run partial", values="skip hint").read(text)
    one = executing.feature_to_run(steps.project, " ".join(flags.words))
    if one.is_for_board and not flags.dry_run:
        return _card_run(steps, one, " ".join(flags.hint), flags.skip, yes=flags.yes)
    if flags.dry_run:
        proposal = executing.for_plan(one, flags.skip)
        return Say(proposal.text() if proposal else executing.already_delivered(one))
    wanted = {"skip": flags.skip, "partial": flags.partial, "hint": " ".join(flags.hint)}
    return steps.execute({"feature": one.feature, **wanted}, yes=flags.yes)


def _board(steps: Steps, text: str) -> Say:
    """The verbs that need a model. `board_verbs` has answered the others."""
    from flowplan.board import jobs
    from flowplan.claude_code import playing

    job, yes = playing.typed_job(text)
    steps.session.seen_file.unlink(missing_ok=True)
    if job.verb != "promote":
        return playing.start(steps, job, yes=yes)
    step = jobs.next_step(steps.project, job, slash=True)
    if isinstance(step, jobs.Ended):
        return Say(step.text)
    assert isinstance(step, jobs.Promotion)
    told = Say(f"{step.name} is now the feature {step.feature}.")
    return told.then(_discover(steps, step.request, step.feature, yes))


def _card_run(
    steps: Steps, one: proofs.Standing, hint: str, skip: list[str], **consent: bool
) -> Say:
    """Carry on with a run of the board, which one of the ladder's commands has named."""
    from flowplan.board import jobs
    from flowplan.claude_code import playing

    if not (job := jobs.of_run(steps.project, one.feature)):
        raise NotFound(f"{one.feature} has no unfinished run. See /board list.")
    job.hint, job.skip = hint, skip
    return playing.start(steps, job, **consent)


def _review(steps: Steps, text: str) -> Say:
    flags = Flags("review-code", switches="fix dismiss yes", values="scope").read(text)
    if flags.dismiss:
        dismissed = review.dismiss(steps.project, flags.words)
        return Say("\n".join(f"Dismissed {finding}" for finding in dismissed))
    if flags.fix:
        target, ids = review.split_ids(flags.words)
        one = review.with_review(steps.project, target)
        if not review.pick(one, ids):
            return Say(f"The review of {one.feature} has no open findings.")
        return steps.execute({"feature": one.feature, "fix": ids}, yes=flags.yes)
    changes = review.choose(steps.project, " ".join(flags.words), "".join(flags.scope[-1:]))
    return steps.write(review.assign(steps.project, changes, INLINE_DIFF_BYTES))


def _review_pull(steps: Steps, text: str) -> Say:
    from flowplan.ladder import pull_review

    flags = Flags("review-pr", switches="comment").read(text)
    if len(flags.words) != 1:
        raise BadInput("Give the pull request's address: /review-pr URL [--comment].")
    return steps.write(
        pull_review.assign(steps.project, flags.words[0], flags.comment, INLINE_DIFF_BYTES)
    )


def _write_tests(steps: Steps, text: str) -> Say:
    from flowplan.claude_code import write_tests

    return write_tests.run(steps, text)


def _resume(steps: Steps, text: str) -> Say:
    contexts = status.resume_context(steps.project, text.strip())
    told = status.resume_text(contexts, slash=True)
    return Say(model=f"{_RESUME}\n\n{told}") if contexts else Say(told)


def _flow(steps: Steps, text: str) -> Say:
    text, local = re.subn(r"^--?local\b|\s--?local$", "", text.strip())
    verb, rest = typed.verb(f"-{text}" if _REPORT.match(text) else text)
    match verb:
        case "cost":
            return Say(spend.told(steps.project, rest))
        case "agents":
            from flowplan.ladder.watching import agents_text

            return Say(agents_text(steps.project))
        case "status":
            return _status(steps, rest)
        case "approve" | "reject":
            return _answer(steps, verb == "approve", rest)
        case "publish" | "abandon" | "undo":
            return _act(steps, verb, rest)
        case "unset" if rest:
            return _configure(steps, [], rest.split(), bool(local))
        case "reset" if not rest:
            return _configure(steps, [], [], bool(local))
        case "" | "feature" | "yes":
            assignments, request = typed.assignments(text)
        case _:
            raise BadInput(f"/flow does not take {text!r}. /flow -help lists what it does.")
    if not assignments:
        return _autopilot(steps, request) if request else _status(steps, "")
    if len(request.split()) == 1:
        raise BadInput(f"{request!r} is not key=value. Nothing was changed.")
    told = _configure(steps, assignments, [], bool(local))
    return told.then(_autopilot(steps, request)) if request else told


def _status(steps: Steps, feature: str) -> Say:
    project = steps.project
    if feature:
        return Say(
            status.status_text(status.of_feature(proofs.named(project, feature)), slash=True)
        )
    settings = configuring.settings_text(load_settings(project), None)
    return Say(status.status_text(status.overview(project), slash=True)).then(Say(settings))


def _configure(steps: Steps, assignments: list[str], unset: list[str], local: bool) -> Say:
    reset = not (assignments or unset)
    settings, keys = configuring.configure(steps.project, assignments, unset, reset, local)
    return Say("\n".join([configuring.settings_text(settings, keys), *settings.warnings]))


def _autopilot(steps: Steps, text: str) -> Say:
    steps.require_idle()
    request, feature, yes = typed.request(text)
    one = chain.start(steps.project, request, feature, slash=True)
    chain.require_confirmed(steps.project, yes)
    steps.data["chain"] = one.feature
    return steps.follow_chain()


def _act(steps: Steps, verb: str, text: str) -> Say:
    steps.require_idle()
    flags = Flags("flow", switches="yes", values="branch").read(text)
    name = " ".join(flags.words)
    find = executing.feature_to_run if verb == "abandon" else proofs.last_delivered
    one = find(steps.project, name)
    if verb == "publish":
        publication = publishing.prepare(one, "".join(flags.branch[-1:]))
        return steps.publish(publication, approved=flags.yes)
    result = executing.undo(one) if verb == "undo" else executing.abandon(one)
    if one.is_errand:
        from flowplan.board import jobs

        jobs.taken_back(steps.project, one.feature, undone=verb == "undo")
    return Say(result["message"])


def _answer(steps: Steps, yes: bool, text: str) -> Say:
    flags = Flags("flow", switches="yes", values="message phase branch").read(text)
    message = " ".join(flags.message)
    one = answering.waiting_feature(steps.project, " ".join(flags.words))
    waiting = one and answering.waiting(one, "".join(flags.phase[-1:]), "".join(flags.branch[-1:]))
    if yes and one and one.is_for_board and not waiting:  # A check on its card may have changed.
        steps.require_idle()
        return _card_run(steps, one, message, [], approved=flags.yes)
    if not (one and waiting):
        return _confirm_settings(steps, yes, flags.yes)
    if isinstance(waiting, answering.PhaseQuestions) and steps.data.get("run") == one.feature:
        waiting.answer(yes, message)
        return Say("Answered.").then(steps.drive())
    steps.require_idle()
    if one.chained:
        steps.data["chain"] = one.feature
    match waiting:
        case answering.PhaseQuestions():
            if waiting.answer(yes, message):
                if one.is_for_board:
                    return _card_run(steps, one, "", [])
                return steps.execute({"feature": one.feature})
            steps.let_go()
            return Say(summary_text(summarize(one.run), slash=True))
        case answering.AuthorQuestion():
            return steps.write(waiting.answered(yes, message))
        case Proposal() if yes:
            return steps.execute({"feature": one.feature, "hint": message}, approved=flags.yes)
        case Publication() if yes:
            told = steps.publish(waiting, approved=True)
            return told.then(steps.follow_chain()) if "chain" in steps.data else told
    steps.session.forget("chain")
    if isinstance(waiting, Publication):
        publishing.decline(one)
        return Say(f"Not published. Later: /flow -publish {one.feature}")
    if message:
        return steps.write(stages.plan(one, message))
    return Say('Nothing was run. For a new version: /flow -reject -m "what should change".')


def _confirm_settings(steps: Steps, approving: bool, seen: bool) -> Say:
    if not (approving and (pulled := answering.pulled_settings(steps.project))):
        raise NotFound("Nothing is waiting for an answer. See /flow -status.")
    listed = "".join(f"\n  {key}: {value}" for key, value in pulled.items())
    if not seen:
        return Say(f"These settings arrived through git:{listed}\nTo confirm: /flow -approve --yes")
    chain.require_confirmed(steps.project, True)
    return Say(f"Confirmed for this clone:{listed}")


_COMMANDS: dict[str, Callable[[Steps, str], Say]] = {
    "discovery-plan": _discovery,
    "create-plan": _plan,
    "execute-plan": _execute,
    "review-code": _review,
    "review-pr": _review_pull,
    "resume-work": _resume,
    "flow": _flow,
    "board": _board,
    "write-tests": _write_tests,
}
