"""HTTP through a library, for requests of several steps and for questions about a server."""

import contextlib
import ssl
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Any

from paretopack import __version__
from paretopack.loadgen.apis import CallFailed
from paretopack.loadgen.proxies import ONE_REQUEST, cannot_connect
from paretopack.loadgen.recorder import without_credentials
from paretopack.loadgen.reply import MAX_RESPONSE_BYTES, TOO_LARGE, error_text
from paretopack.loadgen.spec import Address, Target

if TYPE_CHECKING:
    import httpx

_CONNECT_TIMEOUT_S = 30.0
_KEEP_ALIVE_S = 2.0  # less than any usual server's, so that no request meets a connection that is being closed
_ERROR_BYTES = 1 << 16


class Session:
    """It asks only its own address, and follows no redirect."""

    def __init__(self, target: Target, address: Address) -> None:
        import httpx  # slow to import

        self.address, self.origin = address, "/".join(address.url.split("/")[:3])
        headers = {"User-Agent": f"paretopack/{__version__}", "Accept-Encoding": "identity"} | address.headers
        is_kept = target.reuse_connections and not address.forwarder
        self._client = httpx.AsyncClient(
            headers=headers if is_kept else headers | ONE_REQUEST,
            verify=ssl.create_default_context(cafile=target.ca_file) if address.tls else False,
            proxy=httpx.Proxy(address.proxy.url, headers=address.proxy.headers) if address.proxy else None,
            timeout=httpx.Timeout(None, connect=_CONNECT_TIMEOUT_S),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=None, keepalive_expiry=_KEEP_ALIVE_S),
            trust_env=False,
        )

    @contextlib.asynccontextmanager
    async def asking(self, method: str, path: str, **content: Any) -> AsyncIterator["httpx.Response"]:
        """A success, whose body is still to be read."""
        import httpx

        query = "" if "?" in path else self.address.query
        try:
            async with self._client.stream(method, self.origin + path + query, **content) as response:
                if not response.is_success:
                    raise await _refusal(response)
                yield response
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise CallFailed("connect", cannot_connect(self.address, OSError(str(error) or "timed out"))) from None
        except httpx.HTTPError as error:
            raise CallFailed("reset", f"the connection broke: {error or type(error).__name__}") from None

    async def content(self, method: str, path: str, **content: Any) -> bytes:
        async with self.asking(method, path, **content) as response:
            return await whole(response.aiter_bytes())

    async def close(self) -> None:
        await self._client.aclose()


async def whole(pieces: AsyncIterator[bytes], start: bytes = b"") -> bytes:
    body = bytearray(start)
    async for piece in pieces:
        body += piece
        if len(body) > MAX_RESPONSE_BYTES:
            raise CallFailed(*TOO_LARGE)
    return bytes(body)


async def _refusal(response: "httpx.Response") -> CallFailed:
    status, said = response.status_code, error_text((await whole(response.aiter_bytes()))[:_ERROR_BYTES])
    if response.has_redirect_location:
        said = f"redirected to {without_credentials(response.headers['location'])}"
    head = b"HTTP/1.1 %d\r\n" % status + b"".join(b"%s: %s\r\n" % pair for pair in response.headers.raw) + b"\r\n"
    return CallFailed(f"http_{status}", f"HTTP {status}: {said}", status, head)
