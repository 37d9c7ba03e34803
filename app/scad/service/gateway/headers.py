"""Which headers cross the gateway."""

import re
from collections.abc import Iterable

from scad.service.problems import Problem, Refusal

Headers = list[tuple[bytes, bytes]]

REJECTED = b"x-scad-rejected"

_HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer "
    b"transfer-encoding upgrade".split()
)
# The gateway has answered `Expect`, and its client sets the other two.
_REPLACED = frozenset((b"expect", b"host", b"content-length"))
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
        for token in value.split(b",")
    }
    return [pair for pair in lowered if pair[0] not in _HOP_BY_HOP and pair[0] not in named]


def check_syntax(method: str, path: bytes, headers: Headers) -> None:
    """Refuses, in any mode, what cannot be sent on as HTTP."""
    if not path.startswith(b"/") or method.upper() == "CONNECT":
        raise Refusal(Problem.MALFORMED, "the request's target must be a path")
    if any(_CONTROL.search(value) for _, value in headers):
        raise Refusal(Problem.MALFORMED, "a header holds a control character")


def from_client(headers: Headers, client: str, request_id: str) -> Headers:
    """What the upstream will see, and so what the checks must read."""
    kept = [
        (name, value)
        for name, value in end_to_end(headers)
        if canonical(name) not in _REPLACED and not canonical(name).startswith(b"x-scad-")
    ]
    earlier = [value for name, value in kept if name == b"x-forwarded-for"]
    kept = [pair for pair in kept if pair[0] != b"x-forwarded-for"]
    kept.append((b"x-forwarded-for", b", ".join([*earlier, client.encode()])))
    present = {name for name, _ in kept}
    defaults = {
        b"x-request-id": request_id.encode(),
        b"x-forwarded-host": dict(headers).get(b"host"),
    }
    return kept + [
        (name, value) for name, value in defaults.items() if value and name not in present
    ]
