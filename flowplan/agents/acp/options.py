"""Puts a session in the mode where its agent asks, and on the model that was named."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from flowplan.agents.acp.dialects import Dialect
from flowplan.project.errors import BadInput
from flowplan.project.wording import few

_LISTED = 40


class _Choice(NamedTuple):
    current: str
    offered: list[str]
    method: str
    params: dict[str, str]
    field: str  # The parameter that takes the value.


def changes(
    opened: dict[str, Any], dialect: Dialect, model: str | None
) -> Iterator[tuple[str, dict[str, str]]]:
    """The requests to make of a session, given the agent's answer to opening it."""
    choices = _choices(opened)
    wanted = {"mode": dialect.mode, **dialect.options}
    if model:
        wanted["model"] = _offered(model, choices.get("model"))
    for name, value in wanted.items():
        if (choice := choices.get(name)) and value in choice.offered and value != choice.current:
            yield choice.method, choice.params | {choice.field: value}


def model_in_use(opened: dict[str, Any]) -> str:
    choice = _choices(opened).get("model")
    return choice.current if choice else ""


def _offered(model: str, choice: _Choice | None) -> str:
    if not choice:
        raise BadInput(
            f"The agent offers no choice of model, so it cannot be given {model}.\n"
            "Unset that setting, and name the model in the agent's own command or settings."
        )
    for name in (choice.current, *choice.offered):
        if name.lower() == model.lower():
            return name
    # Some offer hundreds, so those that hold the name come first.
    names = sorted(choice.offered, key=lambda name: model.lower() not in name.lower())
    raise BadInput(
        f"The agent has no model {model}. It offers {few(names, _LISTED)}.\n"
        "Name one of them with `flowplan config`."
    )


def _choices(opened: dict[str, Any]) -> dict[str, _Choice]:
    """Session options, or else the lists of modes and models that came before them."""
    found = {}
    if modes := opened.get("modes"):
        offered = [mode["id"] for mode in modes["availableModes"]]
        found["mode"] = _Choice(modes["currentModeId"], offered, "session/set_mode", {}, "modeId")
    if models := opened.get("models"):
        offered = [model["modelId"] for model in models["availableModels"]]
        current = models["currentModelId"]
        found["model"] = _Choice(current, offered, "session/set_model", {}, "modelId")
    for option in reversed(opened.get("configOptions") or ()):  # The first of a kind counts.
        if option["type"] == "select":
            groups = (entry.get("options", [entry]) for entry in option["options"])
            name = kind if (kind := option.get("category")) in ("mode", "model") else option["id"]
            found[name] = _Choice(
                option["currentValue"],
                [entry["value"] for group in groups for entry in group],
                "session/set_config_option",
                {"configId": option["id"]},
                "value",
            )
    return found
