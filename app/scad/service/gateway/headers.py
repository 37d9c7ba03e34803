"""Which headers cross the gateway."""

import re
import secrets
from collections.abc import Iterable

from scad.service.http.exchange import Headers
from scad.service.problems import Problem, Refusal

_HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer "
    b"transfer-encoding upgrade".split()
)
# The gateway has answered `Expect`, and its client sets the other two.
_REPLACED = frozenset((b"expect", b"host", b"content-length"))
# These vouch for a body's bytes, so they go when the gateway changes it.
_OF_THE_BODY = frozenset(
    b"content-length content-md5 content-digest digest etag repr-digest".split()
)
_TARGET = re.compile(rb"/[!-~]*")
_ORIGIN = re.compile(rb"[!-~]{1,256}")
_EXPOSED = (b"access-control-expose-headers", b"x-scad-rejected, x-scad-repaired")
_CONTROL = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")
_SEPARATORS = bytes.maketrans(b"_.", b"--")


def canonical(name: bytes) -> bytes:
    """CGI-style servers read `X_Scad_Rejected` and `X.Scad.Rejected` as `X-Scad-Rejected`."""
    return name.lower().translate(_SEPARATORS)


def end_to_end(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    lowered = [(name.lower(), value) for name, value in headers]
    named = {
        token.strip().lower()
        for name, value in lowered
        if name == b"connection"
        for token in set(value.split(b","))
    }
    return [pair for pair in lowered if pair[0] not in _HOP_BY_HOP and pair[0] not in named]


def check_syntax(target: bytes, headers: Headers) -> None:
    """Refuses, in any mode, what cannot be sent on as HTTP."""
    if not _TARGET.fullmatch(target):
        raise Refusal(Problem.MALFORMED, "the request's target must be a path")
    for name, value in headers:
        if _CONTROL.search(value):
            raise Refusal(Problem.MALFORMED, "a header holds a control character")
        if name == b"transfer-encoding" and value.lower() != b"chunked":
            raise Refusal(Problem.MALFORMED, "the only transfer encoding is `chunked`")


def pseudonym() -> bytes:
    """A gateway's name in `Via`. It is its own, so that gateways may stand in a row."""
    return b"scad-guard-" + secrets.token_hex(4).encode()


def check_loop(headers: Headers, via: bytes) -> None:
    if any(name == b"via" and via in value for name, value in headers):
        raise Refusal(Problem.LOOP, "the request has come back: --upstream leads to this gateway")


def from_client(headers: Headers, client: str, request_id: str, via: bytes) -> Headers:
    """What the upstream will see, and so what the checks must read."""
    chains: dict[bytes, list[bytes]] = {b"x-forwarded-for": [], b"via": []}
    defaults = {
        b"x-request-id": request_id.encode(),
        b"x-forwarded-host": dict(headers).get(b"host"),
    }
    kept = []
    for name, value in end_to_end(headers):
        if name in chains:
            chains[name].append(value)
        elif (plain := canonical(name)) not in _REPLACED and not plain.startswith(b"x-scad-"):
            kept.append((name, value))
            defaults.pop(name, None)
    chains[b"x-forwarded-for"].append(client.encode())
    chains[b"via"].append(via)
    kept += [(name, b", ".join(values)) for name, values in chains.items()]
    return kept + [(name, value) for name, value in defaults.items() if value]


def for_another_body(headers: Headers) -> Headers:
    return [pair for pair in headers if canonical(pair[0]) not in _OF_THE_BODY]


def cors(origin: bytes | None) -> Headers:
    """Lets a page read the gateway's own errors.

    A browser posts JSON only after a preflight, which the upstream answers. So a page that the
    upstream does not admit reads nothing but why its request could not be checked.
    """
    if not origin or not _ORIGIN.fullmatch(origin):
        return []
    return [
        (b"access-control-allow-origin", origin),
        (b"access-control-allow-credentials", b"true"),
        (b"access-control-expose-headers", b"retry-after, x-request-id"),
        (b"vary", b"origin"),
    ]


def exposed(headers: Headers, origin: bytes | None) -> Headers:
    """`headers` are the gateway's additions to the upstream's answer."""
    return [*headers, _EXPOSED] if headers and origin else headers
