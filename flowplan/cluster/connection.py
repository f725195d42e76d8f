"""Reaching the Temporal server."""

import asyncio
import contextlib
import ipaddress
import os
from collections.abc import Iterator

from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode

from flowplan.project.errors import BadInput, NotSignedIn, ServiceDown

_PATIENCE = 10


async def connect(address: str, identity: str) -> Client:
    """The namespace, certificates and API key come from Temporal's own variables and profile."""
    try:
        given = {name: value for name, value in os.environ.items() if name.startswith("TEMPORAL_")}
        options = ClientConfig.load_client_connect_config(
            override_env_vars={name: value for name, value in given.items() if value}
        )
        options["target_host"] = address
        # Whoever can write to the server can run code on the workers.
        options.setdefault("tls", not is_loopback(address))
        quiet = Runtime(telemetry=TelemetryConfig(logging=None))
        connecting = Client.connect(**options, identity=identity, runtime=quiet)
        return await asyncio.wait_for(connecting, _PATIENCE)
    except (FileNotFoundError, PermissionError, ValueError) as error:
        raise BadInput(f"Temporal's settings cannot be used: {error}. Check TEMPORAL_*.") from None
    except (RuntimeError, TimeoutError) as error:
        raise _unreachable(address, str(error)) from None


def is_loopback(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _unreachable(address: str, said: str) -> ServiceDown | NotSignedIn:
    if "Unauthenticated" in said or "PermissionDenied" in said:
        return _turned_away(address)
    if any(sign in said for sign in ("Certificate", "InvalidMessage", "tls", "Alert")):
        return ServiceDown(
            f"The TLS handshake with Temporal at {address} failed. Check the TEMPORAL_TLS_* "
            "certificates, or set TEMPORAL_TLS=false if the server has no TLS."
        )
    return ServiceDown(
        f"No Temporal server answers at {address}. Start it, or work here alone with "
        "`flowplan config --unset temporal_address`."
    )


def _turned_away(address: str) -> NotSignedIn:
    return NotSignedIn(f"Temporal at {address} refused this client. Check TEMPORAL_API_KEY.")


@contextlib.contextmanager
def explained(client: Client) -> Iterator[None]:
    address = client.service_client.config.target_host
    try:
        yield
    except RPCError as error:
        if error.status in (RPCStatusCode.UNAUTHENTICATED, RPCStatusCode.PERMISSION_DENIED):
            raise _turned_away(address) from None
        if error.status in (RPCStatusCode.NOT_FOUND, RPCStatusCode.INVALID_ARGUMENT):
            raise BadInput(f"Temporal says: {error.message} Check TEMPORAL_NAMESPACE.") from None
        raise _unreachable(address, "") from None
