"""What is said to a proxy, and of one. The environment's is never used: it would enter the figures unasked."""

import os

from paretopack.loadgen.spec import Address

_VARIABLES = ("https_proxy", "http_proxy", "all_proxy")
CHECK_THE_LOGIN = "Check the user and the password in endpoint.proxy."
# On a connection that is kept, tinyproxy hands the next request to the server unread, with the proxy's password in it.
ONE_REQUEST = {"Connection": "close"}


def if_the_proxy_refused(address: Address) -> str:
    """A sentence to add to a 401 or a 403. Some proxies answer a wrong password so."""
    return f" The refusal may be the proxy's. {CHECK_THE_LOGIN}" if address.forwarder else ""


def tunnel_request(address: Address) -> bytes:
    assert address.proxy
    peer = f"{address.ascii_host}:{address.port}"
    lines = "".join(f"{name}: {value}\r\n" for name, value in address.proxy.headers.items())
    return f"CONNECT {peer} HTTP/1.1\r\nHost: {peer}\r\n{lines}\r\n".encode()


def way_to(address: Address) -> str:
    return f"{address.url} through the proxy {address.proxy.url}" if address.proxy else address.url


def unused_proxy(address: Address) -> str:
    """A sentence to add where a connection has failed, or nothing. It omits the value, which may hold a password."""
    named = sorted(name for name, value in os.environ.items() if name.lower() in _VARIABLES and value.strip())
    if address.proxy or not named:
        return ""
    name = min(named, key=lambda one: not one.lower().startswith("https_" if address.tls else "http_"))
    return f" {name} names a proxy, which is not used unless you set endpoint.proxy."


def cannot_connect(address: Address, error: object) -> str:
    hint = unused_proxy(address).removesuffix(".")
    return f"cannot connect to {way_to(address)}: {error}" + (f".{hint}" if hint else "")
