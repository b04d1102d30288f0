"""What an endpoint's URL may mean.

OpenAI's SDK adds a route to the path as it is, MLCommons' client puts `/v1` in between, and some providers give a whole
route. A URL alone does not tell which is meant, so each meaning is kept until a request has been answered.
"""

import re

from msgspec.structs import replace

from paretopack.config import urls
from paretopack.loadgen.apis import Api
from paretopack.loadgen.spec import Address

_KNOWN_ROUTE = re.compile(r"(/chat)?/completions$|(?<=/v1)/(models|messages|responses)$")
_VERSION = r"/v\d+(\.\d+)?((alpha|beta)\d*)?"


def meanings(server: Address, written: str, api: Api) -> list[Address]:
    """The likeliest first. `written` is the URL's path."""
    path = written.rstrip("/")
    route = next((other for other in api.other_routes if path.endswith(other)), api.route)
    with_v1 = replace(server, path=urls.without_v1(path) + api.version)
    if not route or "{" in route:  # the API is not spoken over plain HTTP, or the config has taken its route apart
        return [with_v1]
    as_base, whole = replace(server, path=path), replace(server, path=written or "/", is_whole=True)
    if (named := _KNOWN_ROUTE.search(path)) or path.endswith(route):
        base = replace(server, path=path[: named.start()] if named else path.removesuffix(route))
        if base.path_to(route) != path:  # another API's route, of the same server
            found = [base, with_v1]
        elif written == path or server.query:
            found = [whole, base, with_v1]
        else:  # its last slash is more likely a slip than meant
            found = [replace(whole, path=path), base, whole, with_v1]
    elif re.search(f"{_VERSION}$", path):
        found = [as_base, with_v1]
    elif not path:
        found = [with_v1, as_base, whole] if server.query else [with_v1, as_base]
    elif server.query and written == path:
        found = [whole, as_base, with_v1]
    elif re.search(f"{_VERSION}/", path):
        found = [as_base, with_v1, whole]
    else:
        found = [with_v1, as_base, whole]
    return [one for place, one in enumerate(found) if one not in found[:place]]


def asking_at(address: Address, path: str, route: str) -> Address:
    """With the meaning in front that sends requests to `path`."""
    first, *others = sorted(address.meanings, key=lambda one: one.path_to(route) != path)
    return replace(first, others=tuple(others))
