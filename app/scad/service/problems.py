"""Every way a request can fail, with its HTTP status."""

from enum import StrEnum, auto


class Problem(StrEnum):
    MALFORMED = auto()
    UNAUTHORIZED = auto()
    FORBIDDEN = auto()
    NOT_FOUND = auto()
    METHOD_NOT_ALLOWED = auto()
    BODY_TIMEOUT = auto()
    TOO_LARGE = auto()
    UNSUPPORTED_MEDIA_TYPE = auto()
    INVALID_REQUEST = auto()
    OVERLOADED = auto()
    SCORING_FAILED = auto()
    INTERNAL = auto()
    UPSTREAM_FAILED = auto()
    UNAVAILABLE = auto()
    DEADLINE = auto()
    UPSTREAM_TIMEOUT = auto()
    LOOP = auto()


STATUSES = {
    Problem.MALFORMED: 400,
    Problem.UNAUTHORIZED: 401,
    Problem.FORBIDDEN: 403,
    Problem.NOT_FOUND: 404,
    Problem.METHOD_NOT_ALLOWED: 405,
    Problem.BODY_TIMEOUT: 408,
    Problem.TOO_LARGE: 413,
    Problem.UNSUPPORTED_MEDIA_TYPE: 415,
    Problem.INVALID_REQUEST: 422,
    Problem.OVERLOADED: 429,
    Problem.SCORING_FAILED: 500,
    Problem.INTERNAL: 500,
    Problem.UPSTREAM_FAILED: 502,
    Problem.UNAVAILABLE: 503,
    Problem.DEADLINE: 504,
    Problem.UPSTREAM_TIMEOUT: 504,
    Problem.LOOP: 508,
}
CLIENT_LEFT = 499

_HEADERS = {
    Problem.UNAUTHORIZED: {"www-authenticate": "Bearer"},
    Problem.OVERLOADED: {"retry-after": "1"},
    Problem.UNAVAILABLE: {"retry-after": "1"},
}


class Refusal(Exception):
    """Ends a request with an error. The message is sent and logged, so it never quotes input."""

    def __init__(self, problem: Problem, message: str, **headers: str) -> None:
        super().__init__(message)
        self.problem = problem
        self.status = STATUSES[problem]
        self.headers = _HEADERS.get(problem, {}) | headers


class ClientLeft(Exception):
    """The client closed its connection, so there is nobody to answer."""
