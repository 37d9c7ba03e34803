"""A running server as its callers see it: labels with probabilities, or a refusal."""

import json
from collections.abc import Sequence
from itertools import cycle

import numpy as np
import urllib3
from pydantic import BaseModel, TypeAdapter

from scad.arrays import Floats, Ints
from scad.attacks import filler
from scad.attacks.goals import Objective, lead, log_probabilities
from scad.errors import InputError

_REJECTED = "REJECTED"
_PATIENCE_SECONDS = 120
# Only a request that was turned away is sent again: a memory would count any other twice.
_RETRY = urllib3.Retry(
    total=6,
    connect=0,
    read=0,
    redirect=False,
    status_forcelist=(429, 503),
    allowed_methods=("POST",),
    backoff_factor=0.5,
    raise_on_status=False,
)


class _Prediction(BaseModel):
    label: str
    score: float = 1.0


class _Rejection(BaseModel):
    rejected: list[int]


_ROWS = TypeAdapter(list[list[_Prediction] | _Prediction])

Answer = dict[str, float] | None


class Client:
    """Requests go to the `urls` in turn. Without `labels`, the server's are taken in ABC order."""

    def __init__(
        self,
        urls: Sequence[str],
        labels: Sequence[str] | None = None,
        key: str | None = None,
        batch_size: int = 1,
    ) -> None:
        self._urls, self._batch_size = cycle([_route(url) for url in urls]), batch_size
        headers = {"Content-Type": "application/json"}
        headers |= {"Authorization": f"Bearer {key}"} if key else {}
        self._pool = urllib3.PoolManager(headers=headers, retries=_RETRY, timeout=_PATIENCE_SECONDS)
        self.labels = labels or self._probe_labels()

    def logits(self, texts: Sequence[str]) -> Floats:
        """(texts, labels). A refused text's are all -inf."""
        rows = np.full((len(texts), len(self.labels)), -np.inf)
        for row, answer in zip(rows, self._ask(texts), strict=True):
            if answer is not None:
                row[:] = log_probabilities(self._probabilities(answer))
        return rows

    def objective(self, probability: float | None = None) -> Objective:
        def gains(texts: Sequence[str], labels: Ints) -> Floats:
            logits = self.logits(texts)
            refused = np.isneginf(logits[:, 0])
            logits[refused] = 0
            return np.where(refused, -np.inf, lead(logits, labels, probability))

        return gains

    def _probabilities(self, answer: dict[str, float]) -> Floats:
        """The labels that an answer leaves out share what is left."""
        known, given = (
            [name.lower() for name in self.labels],
            {k.lower(): answer[k] for k in answer},
        )
        if unknown := given.keys() - known:
            raise InputError(
                f"the server gave the label {min(unknown)[:60]!r}, which is not one of "
                f"{', '.join(self.labels)}; give the DIR of an artifact with the server's labels"
            )
        rest = max(0.0, 1 - sum(given.values())) / max(1, len(known) - len(given))
        return np.array([given.get(name, rest) for name in known])

    def _probe_labels(self) -> list[str]:
        probes = [word for words in (filler.NEUTRAL, *filler.LOADED) for word in words[:3]]
        labels = {label for answer in self._ask(probes) for label in answer or ()}
        if len(labels) < 2:
            raise InputError("the server showed fewer than two labels; give its artifact as DIR")
        return sorted(labels, key=lambda label: label.lower())

    def _ask(self, texts: Sequence[str]) -> list[Answer]:
        starts = range(0, len(texts), self._batch_size)
        return [one for at in starts for one in self._post(texts[at : at + self._batch_size])]

    def _post(self, texts: Sequence[str]) -> list[Answer]:
        if not texts:
            return []
        url, single = next(self._urls), len(texts) == 1
        body = json.dumps({"inputs": texts[0] if single else list(texts)})
        try:
            response = self._pool.request("POST", url, body=body, redirect=False)
        except urllib3.exceptions.HTTPError as error:
            raise InputError(f"{url} did not answer: {getattr(error, 'reason', error)}") from error
        try:
            if response.status == 200:
                return _answers(response.data, len(texts))
            rejected = set(_Rejection.model_validate_json(response.data).rejected)
        except ValueError:
            rejected = set()
        if not rejected & set(range(len(texts))):
            raise InputError(_unexpected(url, response.status, response.data))
        # A gateway refuses the whole request, and says which texts it minded.
        others = iter(self._post([text for at, text in enumerate(texts) if at not in rejected]))
        return [None if at in rejected else next(others) for at in range(len(texts))]


def _route(url: str) -> str:
    try:
        parts = urllib3.util.parse_url(url)
    except urllib3.exceptions.LocationParseError:
        parts = urllib3.util.Url()
    if parts.scheme not in ("http", "https") or not parts.host or parts.auth:
        raise InputError("--url must look like http://127.0.0.1:8000/predict, with no password")
    return parts._replace(path="/predict").url if parts.path in (None, "/") else url


def _answers(body: bytes, count: int) -> list[Answer]:
    rows = [row if isinstance(row, list) else [row] for row in _ROWS.validate_json(body)]
    if count == 1:
        rows = [[one for row in rows for one in row]]
    if len(rows) != count or not all(rows):
        raise ValueError
    answers = ({one.label: one.score for one in row} for row in rows)
    return [None if _REJECTED in answer else answer for answer in answers]


def _unexpected(url: str, status: int, body: bytes) -> str:
    start = repr(body[:200].decode(errors="replace"))
    if status == 200:
        return f'{url} did not answer each text with a list of {{"label", "score"}}: {start}'
    remedy = "; put its key in SCAD_ATTACK_KEY" if status in (401, 403) else ""
    return f"{url} answered {status}: {start}{remedy}"
