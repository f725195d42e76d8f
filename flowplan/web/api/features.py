"""Features on the ladder. A run of the board is reached here too, as `card.ID` or `cards.turn`."""

from typing import Annotated, Literal, cast

from pydantic import Field

from flowplan.ladder import asks, glance, status
from flowplan.project.errors import Exit
from flowplan.project.layout import Project
from flowplan.web import feature_actions
from flowplan.web.api import shapes
from flowplan.web.api.operations import Limit, Name, Offset, Resource, Text, page

api = Resource()

Seen = Annotated[Name, Field(description="From the feature's `asks`: what you were shown.")]
Slug = Annotated[str, Field(pattern=r"^([^\W_][\w-]*)?$", max_length=100)]
Phase = Annotated[Text, Field(description="That ask's `phase`, if it has one.")]
_FAILS = (Exit.NOT_FOUND, Exit.REFUSED, Exit.CONFLICT)


@api.get("/features")
def list_features(project: Project, limit: Limit = 100, offset: Offset = 0) -> shapes.Features:
    """Every feature and unfinished run of the board, those in flight first."""
    lines, following = page(found := glance.everything(project), offset, limit)
    rows: list[shapes.Listed] = [
        {
            "feature": line.feature,
            "next": cast(shapes.Stage, line.next),
            "in_flight": line.in_flight,
            "title": line.title,
            "state": line.state,
        }
        for line in glance.for_a_browser(project, lines)
    ]
    return {"features": rows, "total": len(found), "next": following}


@api.post("/features", *_FAILS, status=202)
def start_feature(
    project: Project,
    request: Annotated[Text, Field(min_length=1, description="What you want.")],
    feature: Slug = "",
    mode: Literal["discovery", "plan", "auto"] = "discovery",
) -> shapes.Launched:
    """Start a feature: write its discovery, its plan too, or go all the way on autopilot."""
    slug, run = feature_actions.start(project, request, feature=feature, mode=mode)
    return {"run": run, "feature": slug}


@api.get("/features/{feature}", Exit.NOT_FOUND, Exit.REFUSED)
def get_feature(project: Project, feature: Name) -> shapes.Feature:
    """Its proofs and phases, and in `asks` all that waits for a person."""
    one = feature_actions.find(project, feature)
    waiting = [ask.as_json() for ask in asks.asks(one)]
    return cast(shapes.Feature, status.of_feature(one) | {"asks": waiting})


@api.post("/features/{feature}/approve", *_FAILS, status=202)
def approve_feature(
    project: Project,
    feature: Name,
    seen: Seen,
    message: Text = "",
    phase: Phase = "",
    branch: Annotated[Text, Field(description="The remote branch to publish to.")] = "",
) -> shapes.Launched:
    """Say yes to one ask, unless it has changed since it was shown, and carry on."""
    run = feature_actions.approve(
        project, feature, seen, message=message, phase=phase, branch=branch
    )
    return {"run": run, "feature": feature}


@api.post("/features/{feature}/reject", *_FAILS, status=202)
def reject_feature(
    project: Project, feature: Name, seen: Seen, message: Text = "", phase: Phase = ""
) -> shapes.Launched:
    """Say no to one ask."""
    run = feature_actions.reject(project, feature, seen, message=message, phase=phase)
    return {"run": run, "feature": feature}


@api.post("/features/{feature}/resume", *_FAILS, status=202)
def resume_feature(project: Project, feature: Name) -> shapes.Launched:
    """Run its next stage, or carry on from where it stopped."""
    return {"run": feature_actions.resume(project, feature), "feature": feature}


@api.post("/features/{feature}/cancel", *_FAILS)
def cancel_feature(project: Project, feature: Name) -> shapes.Cancelled:
    """Stop the command that works on it. Its work is kept."""
    return {"feature": feature, "message": feature_actions.cancel(project, feature)}
