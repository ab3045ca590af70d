"""What every process of a cluster needs: a store that all of them share, and a client of Temporal."""

import asyncio
import logging
import os
from functools import cache

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode

from agent.engine.secrets import Redactor, withhold
from agent.engine.storage import Store
from agent.errors import InputError, UnavailableError
from agent.store.sql import SqlStore

CONNECT_SECONDS = 15


def require_shared(store: Store) -> SqlStore:
    if not (isinstance(store, SqlStore) and store.is_shared):
        raise InputError(
            "Servers and workers on Temporal share their runs through PostgreSQL. Add --store "
            "postgresql://USER:PASSWORD@HOST/NAME, or set DATABASE_URL. To try one on this machine: journeyman cluster"
        )
    return store


def cause_of(error: BaseException) -> str:
    return Redactor()(" ".join(str(error).split()).rstrip("."))[:300] or "no reply"


@cache
def _runtime() -> Runtime:
    """The SDK's core would print its warnings over the screen. They go to the log, with keys hidden."""
    forwarded = LoggingConfig(LoggingConfig.default.filter, LogForwardingConfig(logging.getLogger("temporalio")))
    return Runtime(telemetry=TelemetryConfig(logging=forwarded))


async def connect(address: str, *, configured: bool = True) -> Client:
    """The namespace, TLS and API key come from Temporal's own TEMPORAL_* variables or its config file."""
    try:
        config = ClientConfig.load_client_connect_config() if configured else {}
    except (RuntimeError, ValueError, OSError) as error:
        raise InputError(f"Temporal's settings cannot be used: {cause_of(error)}. Check TEMPORAL_*.") from None
    if configured:  # nothing else in this process, and none of its children, has a use for these
        withhold("TEMPORAL_API_KEY", config.get("api_key", ""))
        withhold("TEMPORAL_TLS_CLIENT_KEY_DATA", os.environ.get("TEMPORAL_TLS_CLIENT_KEY_DATA", ""))
    config["target_host"] = address
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            client = await Client.connect(**config, runtime=_runtime())
            await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=client.namespace))
    except (RuntimeError, ValueError, OSError, RPCError) as error:
        if isinstance(error, RPCError) and error.status == RPCStatusCode.NOT_FOUND:
            raise InputError(
                f"Temporal at {address} has no namespace '{client.namespace}'. Create it, or set TEMPORAL_NAMESPACE."
            ) from None
        raise UnavailableError(
            f"Cannot reach Temporal at {address}: {cause_of(error)}. Check that it is running, that the address is "
            "HOST:PORT, and TEMPORAL_API_KEY or TEMPORAL_TLS if it needs them."
        ) from None
    return client
