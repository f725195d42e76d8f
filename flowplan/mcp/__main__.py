"""Started by `flowplan mcp`, which first marks the process as an agent's."""

import gc

gc.set_threshold(50_000)  # Importing makes many objects and no garbage.

from flowplan.mcp.server import serve  # noqa: E402

serve()
