"""Where this process would send a model's prompts, in a form that can be stored and shown."""

import hashlib
import json
import os
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from agent.engine.secrets import Redactor
from agent.models.base import Model
from agent.models.providers import PROVIDERS, is_local
from agent.models.remote import RemoteModel

LOCAL = "the local model"
IN_A_PROGRAM = "a model object in a Python program"
USUAL_PORTS = {"http": 80, "https": 443}
FINGERPRINT_DIGITS = 5


@dataclass(frozen=True)
class Endpoint:
    address: str  # a URL without its credentials, or LOCAL, or IN_A_PROGRAM
    proxy: str = ""
    key: str = ""  # a fingerprint of the key and of the credentials in those URLs; empty if there are none

    def __str__(self) -> str:
        return f"{self.address} through {self.proxy}" if self.proxy else self.address


def endpoint_of(model: Model) -> Endpoint:
    if (remote := _remote(model)) is None:
        return Endpoint(LOCAL if is_local(model.spec) else IN_A_PROGRAM)
    address, in_address = _without_credentials(remote.url)
    proxy, in_proxy = _without_credentials(_proxy_for(address))
    variable = PROVIDERS[remote.provider].key_variable
    key = os.environ[variable].strip() if variable else ""
    if not (key or in_address or in_proxy):
        return Endpoint(address, proxy)
    return Endpoint(address, proxy, _fingerprint(address, key, in_address, in_proxy))


def is_set_up(model: Model) -> bool:
    """Whether this process has a key for the model's provider, or an address of its own."""
    remote = _remote(model)
    return remote is not None and bool(PROVIDERS[remote.provider].key_variable or remote.url != remote.default_url)


def _remote(model: Model) -> RemoteModel[Any] | None:
    if isinstance(model, RemoteModel):
        return model
    if is_local(model.spec):
        return None
    from agent.models.openai_compatible import OpenAICompatibleModel  # an adapter that most runs do without

    return model.server if isinstance(model, OpenAICompatibleModel) else None


def _without_credentials(url: str) -> tuple[str, str]:
    """The URL in one spelling and fit to show, and the whole of it if that left anything out."""
    if not url:
        return "", ""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError:
        host = None
    if not host or "@" in parts.path:  # a password with a slash in it ends up in the path
        return "an address that is not valid", url
    host = f"[{host}]" if ":" in host else host
    host += "" if port in (None, USUAL_PORTS.get(parts.scheme)) else f":{port}"
    path = Redactor()(parts.path)
    has_more = "@" in parts.netloc or parts.query or path != parts.path
    return f"{parts.scheme}://{host}{path.rstrip('/')}", url if has_more else ""


def _proxy_for(address: str) -> str:
    from urllib.request import getproxies, proxy_bypass

    parts, proxies = urlsplit(address), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(parts.netloc):
        return ""
    return proxy if "://" in proxy else f"http://{proxy}"


@cache
def _fingerprint(address: str, *secrets: str) -> str:
    """Slow to work out, and so short that one guess in a million fits: it tells keys apart, and identifies none."""
    digest = hashlib.scrypt(json.dumps(secrets).encode(), salt=json.dumps(address).encode(), n=2**14, r=8, p=1)
    return digest.hex()[:FINGERPRINT_DIGITS]
