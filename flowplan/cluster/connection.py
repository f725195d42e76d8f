"""Reaching the Temporal server."""

import asyncio
import contextlib
import ipaddress
import os
from collections.abc import Iterator

from temporalio.client import Client
from temporalio.envconfig import ClientConfig, ClientConnectConfig
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode

from flowplan.executor.state import Cluster
from flowplan.project.errors import BadInput, NotSignedIn, ServiceDown

_PATIENCE = 10


def temporals_settings() -> ClientConnectConfig:
    """The namespace, certificates and API key come from Temporal's own variables and profile."""
    given = {key: text.strip() for key, text in os.environ.items() if key.startswith("TEMPORAL_")}
    try:
        return ClientConfig.load_client_connect_config(
            override_env_vars={name: text for name, text in given.items() if text}
        )
    except (OSError, ValueError, RuntimeError) as error:
        raise _unusable(error) from None


async def connect(cluster: Cluster, identity: str) -> Client:
    options, address = temporals_settings(), cluster.address
    options["target_host"], options["namespace"] = address, cluster.namespace
    # Whoever can write to the server can run code on the workers.
    options.setdefault("tls", not is_loopback(address))
    try:
        quiet = Runtime(telemetry=TelemetryConfig(logging=None))
        connecting = Client.connect(**options, identity=identity, runtime=quiet)
        return await asyncio.wait_for(connecting, _PATIENCE)
    except ValueError as error:
        raise _unusable(error) from None
    except (RuntimeError, TimeoutError) as error:
        raise _unreachable(address, str(error)) from None


def _unusable(error: Exception) -> BadInput:
    said = str(error).partition("\n")[0]  # The next lines may quote a profile, with its key.
    return BadInput(f"Temporal's settings cannot be used: {said}. Check TEMPORAL_*.")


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
        f"No Temporal server answers at {address}.\n"
        "Start it, or correct temporal_address. With that unset, phases run on this machine."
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
        if error.status == RPCStatusCode.NOT_FOUND:
            raise BadInput(f"Temporal says: {error.message} Check TEMPORAL_NAMESPACE.") from None
        if error.status == RPCStatusCode.INVALID_ARGUMENT:
            raise BadInput(f"Temporal refused a request: {error.message}") from None
        raise _unreachable(address, "") from None
