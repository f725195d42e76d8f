"""The gate: whether a stage may run, and what to do first if it may not."""

from flowplan.documents import features
from flowplan.ladder.proofs import COMMANDS, STAGES, Proof, Standing
from flowplan.project.errors import BadInput, Refused


def gate(one: Standing, stage: str) -> Proof:
    """The gate for a stage reads the stage before it."""
    stage = "discovery" if stage == "discovery-plan" else stage
    if stage not in STAGES:
        raise BadInput(f"{stage!r} is not a stage. Use one of: {', '.join(STAGES)}.")
    if stage == "discovery":
        return Proof(True, "nothing", "presence")
    return one.proof(STAGES[STAGES.index(stage) - 1])


def refusal(one: Standing, stage: str) -> str:
    proof, before = gate(one, stage), STAGES[STAGES.index(stage) - 1]
    command = f"{COMMANDS[before]} {one.feature}"
    if before == "execute-plan" and not one.newest("plan"):
        command = f"create-plan {one.feature}"
    if before == "discovery" or not one.exists:
        command = f'discovery-plan "what you want" --feature {one.feature}'
    advice = f"Run `flowplan {command}` first."
    if before == "create-plan" and one.plan and one.plan.errors and (plan := one.newest("plan")):
        advice = f"{one.run.project.show(plan.path)}: {one.plan.errors[0].message}"
    return (
        f"{stage} is refused: looked for {proof.looked_for} ({proof.strength} proof), and found "
        f"none.\n{advice}"
    )


def require(one: Standing, stage: str) -> None:
    refuse_errand(one)
    if not (proof := gate(one, stage)).found:
        error = Refused(refusal(one, stage))
        error.facts = proof.as_gate()
        raise error


def refuse_errand(one: Standing) -> None:
    if one.feature == features.COVERAGE:
        raise Refused(f"{one.feature} has no stages. Run `flowplan write-tests`.")
    if one.is_errand:
        step = one.run.again if one.run.unfinished else "board list"
        raise Refused(f"{one.feature} is the board's, and has no stages. Run `flowplan {step}`.")
