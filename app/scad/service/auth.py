"""API keys. Scores let an attacker tune a text until it passes, so strangers get none."""

import hashlib
import ipaddress
import os
from dataclasses import dataclass

from scad.errors import InputError
from scad.service.problems import Problem, Refusal
from scad.service.settings import Settings

KEYS_VARIABLE = "SCAD_API_KEYS"
MIN_KEY_CHARS = 16


@dataclass(frozen=True)
class Keys:
    """Holds digests, so the time of a look-up says nothing about a key. Empty admits anyone."""

    digests: frozenset[bytes]

    def check(self, authorization: bytes | None) -> None:
        if not self.digests:
            return
        scheme, _, key = (authorization or b"").partition(b" ")
        if scheme.lower() != b"bearer" or _digest(key.strip()) not in self.digests:
            raise Refusal(Problem.UNAUTHORIZED, "send a valid key as `Authorization: Bearer KEY`")


def read_keys(settings: Settings, address: str) -> Keys:
    """The keys for a socket that is bound to the IP `address`."""
    keys = os.fsencode(os.environ.get(KEYS_VARIABLE, "")).replace(b",", b" ").split()
    if settings.api_key_file:
        lines = settings.api_key_file.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines()
        listed = [key for line in lines if (key := line.strip()) and not key.startswith(b"#")]
        if not listed:
            raise InputError(f"{settings.api_key_file} holds no API key")
        keys += listed
    if any(len(key) < MIN_KEY_CHARS for key in keys):
        raise InputError(
            f"an API key is shorter than {MIN_KEY_CHARS} characters: "
            "`openssl rand -hex 24` makes a good one"
        )
    if keys and settings.no_auth:
        raise InputError("API keys are set and so is --no-auth: choose one")
    if not keys and not settings.no_auth and not ipaddress.ip_address(address).is_loopback:
        raise InputError(
            f"scores help attackers, so scoring on {address} needs an API key: "
            f"set {KEYS_VARIABLE} or --api-key-file, or say --no-auth"
        )
    return Keys(frozenset(map(_digest, keys)))


def _digest(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()
