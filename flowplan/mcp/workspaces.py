"""Tools that say where the assistant is, and move it."""

from importlib.metadata import version

from flowplan.mcp.calls import PIN, Call
from flowplan.mcp.schemas import FILES
from flowplan.mcp.tools import READS, SETS, Dir, Group
from flowplan.project.errors import FlowError
from flowplan.project.known import known_projects
from flowplan.project.settings import load_settings

tools = Group()


@tools.add(READS)
def get_info(call: Call, dir: Dir = "") -> object:
    """The current workspace, your session id, and the schemas that exist."""
    about = {"version": version("flowplan"), "session": call.caller.session, "schemas": FILES}
    try:
        workspace = call.workspace(dir)
        registered = call.project(dir) in known_projects()
    except FlowError as error:  # Some clients start their servers in the user's home.
        return about | {"workspace": None, "note": f"{error} Or give `dir`, or switch_workspace."}
    return about | {
        "workspace": workspace.name,
        "root": str(workspace.root),
        "dir": str(workspace.here),
        "workspaceRegistered": registered,
        "workspaceSource": PIN if call.connection.pin else workspace.source,
    }


@tools.add(READS)
def list_workspaces(call: Call) -> object:
    """The projects that `flowplan init` has set up."""
    return [{"name": one.root.name, "root": str(one.root)} for one in known_projects()]


@tools.add(READS)
def get_workspace(call: Call, workspace: str = "", dir: Dir = "") -> object:
    """A workspace's root, its flow.yaml and its settings. Default: the current one."""
    project = call.project(dir, workspace)
    settings = {
        key: value for key, value in load_settings(project).flat().items() if value is not None
    }
    return call.workspace(dir, workspace).as_data() | {"settings": settings}


@tools.add(SETS)
def switch_workspace(call: Call, workspace: str) -> str:
    """Make a workspace the current one, for this connection."""
    call.connection.switched_to = call.folder("", workspace)
    return f"Now in {call.connection.switched_to}."
