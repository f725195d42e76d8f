"""The opening page."""

from starlette.responses import RedirectResponse, Response

from flowplan.ladder import glance
from flowplan.web.routing import Section, Visit

section = Section()


@section.page("/")
def home(visit: Visit) -> Response:
    flying = any(one.in_flight for one in glance.everything(visit.project))
    page = "/features" if flying else "/map"
    # The link's token goes along, for the page's script to keep.
    return RedirectResponse(f"{page}?{visit.request.url.query}".removesuffix("?"))
