"""Keys. Scores let an attacker tune a text until it passes, so only the operator's keys open them.

An API key opens every route. A client key opens `/predict` alone, and its name is the caller.
"""

import codecs
import hashlib
import ipaddress
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from scad.errors import InputError
from scad.service.problems import Problem, Refusal
from scad.service.settings import Settings

KEYS_VARIABLE = "SCAD_API_KEYS"
MIN_KEY_CHARS = 16

_CLIENT = re.compile(rb"([\w.@/-]{1,64})\s+(\S+)(?:\s+#.*)?")


@dataclass(frozen=True)
class Keys:
    """Holds digests, so the time of a look-up says nothing about a key."""

    operators: frozenset[bytes]
    clients: Mapping[bytes, str]
    required: bool

    def client(self, authorization: bytes) -> str | None:
        return self.clients.get(_bearer(authorization)) if self.clients else None

    def check(self, authorization: bytes, *, clients_too: bool) -> None:
        if not self.required or (key := _bearer(authorization)) in self.operators:
            return
        if key not in self.clients:
            raise Refusal(Problem.UNAUTHORIZED, "send a valid key as `Authorization: Bearer KEY`")
        if not clients_too:
            raise Refusal(Problem.FORBIDDEN, "a client key opens only POST /predict")


def read_keys(settings: Settings, address: str, *, is_gateway: bool = False) -> Keys:
    """The keys for a socket that is bound to the IP `address`.

    The gateway's clients have no business on its admin port, so there their keys only name them.
    """
    keys = os.fsencode(os.environ.get(KEYS_VARIABLE, "")).replace(b",", b" ").split()
    if settings.api_key_file:
        keys += _entries(settings.api_key_file, "API key").values()
    operators = frozenset(map(_strong_digest, keys))
    clients = _read_clients(settings.client_key_file) if settings.client_key_file else {}
    if not operators.isdisjoint(clients):
        raise InputError("a client key is also an API key, which opens scores: give each its own")
    required = bool(operators or (clients and not is_gateway))
    if required and settings.no_auth:
        raise InputError("keys are set and so is --no-auth: choose one")
    if not required and not settings.no_auth and not ipaddress.ip_address(address).is_loopback:
        raise InputError(
            f"scores help attackers, so scoring on {address} needs an API key: "
            f"set {KEYS_VARIABLE} or --api-key-file, or say --no-auth"
        )
    return Keys(operators, clients, required)


def _read_clients(path: Path) -> dict[bytes, str]:
    clients: dict[bytes, str] = {}
    for number, line in _entries(path, "client key").items():
        if not (match := _CLIENT.fullmatch(line)):
            raise InputError(
                f"{path}, line {number}: write a name, a space and a key; "
                "a name is 1 to 64 of A-Z a-z 0-9 . _ - @ /"
            )
        name = match[1].decode()
        if clients.setdefault(_strong_digest(match[2]), name) != name:
            raise InputError(f"{path}, line {number}: this key already has another name")
    return clients


def _entries(path: Path, kind: str) -> dict[int, bytes]:
    lines = map(bytes.strip, path.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines())
    entries = {number: line for number, line in enumerate(lines, 1) if line[:1] not in (b"", b"#")}
    if not entries:
        raise InputError(f"{path} holds no {kind}")
    return entries


def _strong_digest(key: bytes) -> bytes:
    if len(key) < MIN_KEY_CHARS:
        raise InputError(
            f"a key is shorter than {MIN_KEY_CHARS} characters: "
            "`openssl rand -hex 24` makes a good one"
        )
    return hashlib.sha256(key).digest()


def _bearer(authorization: bytes) -> bytes:
    scheme, key, *_ = *authorization.split(maxsplit=1), b"", b""
    return hashlib.sha256(key.strip()).digest() if scheme.lower() == b"bearer" else b""
