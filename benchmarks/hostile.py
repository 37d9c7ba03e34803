"""python -m benchmarks.hostile --data DIR ARTIFACT [--only text body head]

What hostile requests cost a gateway in repair mode, in CPU time, beside ordinary ones of the same
size: at the largest size that the limits allow, and at a tenth of it. Exits 1 if one costs over 5
times the ordinary, or ten times the size costs over 12 times as much.
"""

import contextlib
import itertools
import json
import random
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.chaos.upstream import Upstream
from benchmarks.script import common_flags, print_table, read
from scad.service.settings import Settings
from tests.servers import PATIENCE, Server, gateway
from tests.service import wire

MAX_COST, MAX_GROWTH = 5, 12
SIZES = {"text": Settings.max_text_chars, "body": 2_000_000, "head": 60_000}
ROUNDS = {"text": 3, "body": 5, "head": 15}
ORDINARY = "ordinary"
MARKS = "\u0301\u0316"
LETTERS = "abcdefghijklmnopqrstuvwxyz"

Shape = Callable[[int], bytes]

rng = random.Random(0)


def fill(piece: Callable[[], str] | str, size: int) -> str:
    if isinstance(piece, str):
        return piece * (size // len(piece))
    pieces, length = [], 0
    while length < size:
        pieces.append(piece())
        length += len(pieces[-1])
    return "".join(pieces)[:size]


def text_shapes(sentences: Sequence[str]) -> dict[str, Shape]:
    """Sizes are in characters. Each text starts with a new number, which no cache has seen."""
    words = [word for text in sentences for word in text.split() if len(word) > 4]
    look_alikes = str.maketrans("aceop", "асеор")

    def each_word(change: Callable[[str], str]) -> Callable[[], str]:
        return lambda: change(rng.choice(words)) + " "

    def between(first: int, last: int) -> Callable[[], str]:
        return lambda: chr(rng.randint(first, last))

    pieces = {
        ORDINARY: lambda: rng.choice(sentences) + " ",
        "bidi overrides": "\u202e",
        "alternating combining marks": MARKS,
        "marks on spaces": " \u0301",
        "zero-width spaces in a word": "a\u200b",
        "one letter": "a",
        "one random word": lambda: rng.choice(LETTERS),
        "single letters": lambda: rng.choice(LETTERS) + " ",
        "dotted letters": lambda: rng.choice(LETTERS) + ".",
        "random words": lambda: "".join(rng.choices(LETTERS, k=9)) + " ",
        "every word misspelled": each_word(lambda word: word[0] + word[2] + word[1] + word[3:]),
        "every word in look-alikes": each_word(lambda word: word.translate(look_alikes)),
        "every word stretched": each_word(lambda word: word[:3] + word[2] * 20 + word[3:]),
        "punctuation": "!",
        "open tags": "<a ",
        "links": "www.a.",
        "spaces": " ",
        "Chinese": between(0x4E00, 0x9FFF),
        "unassigned code points": between(0x40000, 0xDFFFF),
        "joined emoji": "👩\u200d",
        "a ligature of 18 letters": "\ufdfa",
        "special tokens": "[SEP]",
    }

    def request(piece: Callable[[], str] | str) -> Shape:
        return lambda size: _post(
            json.dumps({"inputs": f"{rng.randrange(10**6)}{fill(piece, size - 8)}1"})
        )

    return {name: request(piece) for name, piece in pieces.items()}


def body_shapes() -> dict[str, Shape]:
    """Sizes are in bytes. The ordinary body carries records beside its text."""
    numbers = itertools.count()

    def listed(item: str) -> Callable[[int], str]:
        return lambda size: f'"x":[{",".join([item] * (size // (len(item) + 1)))}]'

    def keys(stem: str, most: int = sys.maxsize) -> Callable[[int], str]:
        """`most` keeps the largest body within the limit on keys, so that it is read."""

        def members(size: int) -> str:
            count = min(size // (len(stem.encode()) + 11), most * size // SIZES["body"])
            return ",".join(f'"{stem}{next(numbers) % 10**6:06}":1' for _ in range(count))

        return members

    members = {
        ORDINARY: listed(
            '{"id": 1234, "title": "The title of an article", "url": "https://shop.example/a/1234"}'
        ),
        "a key of combining marks": lambda size: f'"{fill(MARKS, size // 2)}":1',
        "many keys of combining marks": keys(MARKS * 120, 500),
        "many keys of ligatures": keys("\ufdfa" * 240, 500),
        "many short keys": keys(""),
        "empty objects": listed("{}"),
        "nested lists": listed("[" * 400 + "]" * 400),
        "lists up to the limit": lambda size: listed("[" * 400 + "]" * 400)(size // 11),
        "brackets in strings": listed('"["'),
        "open brackets": lambda size: '"x":' + "[" * size,
        "numbers of 4,000 digits": listed("9" * 4000),
        "one long fraction": lambda size: '"x":0.' + "1" * size,
        "escapes": lambda size: '"x":"' + fill("\\ud83d", size) + '"',
    }
    shapes: dict[str, Shape] = {
        name: lambda size, member=member: _post(f'{{"inputs":"fine",{member(size)}}}')
        for name, member in members.items()
    }
    shapes["empty texts"] = lambda size: _post(json.dumps({"inputs": [""] * (size // 4)}))
    shapes["chunks of one byte"] = lambda size: (
        wire.head(b"/predict", wire.JSON, b"Transfer-Encoding: chunked")
        + wire.chunk(b" ") * (size // 6)
        + wire.chunk(b"")
    )
    return shapes


def head_shapes() -> dict[str, Shape]:
    """Sizes are in bytes. The ordinary head is made of cookies and tokens of 600 bytes."""

    def header(start: str, piece: str, end: str = "") -> Shape:
        return lambda size: _post(_FINE, (start + fill(piece, size) + end).encode("latin-1"))

    def target(start: str, piece: str) -> Shape:
        return lambda size: wire.request(
            (start + fill(piece, size)).encode(), _FINE.encode(), wire.JSON
        )

    return {
        ORDINARY: lambda size: _post(
            _FINE, *(b"X-Token-%d: %s" % (n, b"a" * 586) for n in range(size // 600))
        ),
        "many headers": lambda size: _post(_FINE, *[b"a:b"] * (size // 5)),
        "spaces before a NUL": header("X:", " ", "\0"),
        "spaces in Content-Type": lambda size: wire.request(
            b"/predict", _FINE.encode(), wire.JSON + b" " * size + b"x"
        ),
        "tokens in Connection": header("Connection: ", "a,"),
        "a long name": header("", "x_", ": 1"),
        "bytes that are not UTF-8": header("X: ", "\xff"),
        "a long key": header("Authorization: Bearer ", "k "),
        "a long caller": header("X-Caller: ", "\xcc\x81"),
        "a long Via": header("Via: ", "scad-guard-"),
        "a query of separators": target("/predict?", "&;"),
        "a path of escapes": target("/", "%ff"),
    }


_FINE = '{"inputs": "fine"}'


def _post(body: str, *headers: bytes) -> bytes:
    return wire.request(b"/predict", body.encode(), wire.JSON, *headers)


def cpu_seconds(pid: int) -> float:
    """Linux's clock for a whole process. /proc counts in steps of 10 ms."""
    return time.clock_gettime(~pid << 3 | 2)


def cost(server: Server, request: bytes) -> tuple[float, object]:
    """Milliseconds of the server's CPU until it is idle again, and the status."""
    pid = server.process.pid
    began, status = cpu_seconds(pid), "closed"
    address = "127.0.0.1", urlsplit(server.url).port
    with socket.create_connection(address, PATIENCE) as connection:
        with contextlib.suppress(ConnectionError):
            connection.sendall(request)
        with contextlib.suppress(ConnectionError):
            status = wire.reply(connection).status
    last = now = -1.0
    while last < 0 or now - last > 1e-4:
        time.sleep(0.005)
        last, now = now, cpu_seconds(pid)
    return 1000 * (now - began), status


def measure(server: Server, kind: str, shapes: dict[str, Shape]) -> Iterator[list]:
    ordinary = 0.0
    for name, shape in shapes.items():
        (small, _), (large, status) = (
            min((cost(server, shape(size)) for _ in range(ROUNDS[kind])), key=lambda one: one[0])
            for size in (SIZES[kind] // 10, SIZES[kind])
        )
        ordinary = ordinary or large
        yield [
            kind,
            name,
            status,
            *(f"{one:.1f}" for one in (large, large / ordinary, large / small)),
        ]


def main() -> None:
    parser = common_flags(__doc__)
    parser.add_argument("artifact", type=Path)
    parser.add_argument("--only", nargs="+", choices=list(SIZES), default=list(SIZES))
    flags = parser.parse_args()
    sentences = [row["text"] for row in read(flags.data / "sst2/dev.jsonl")]
    shapes = {"text": text_shapes(sentences), "body": body_shapes(), "head": head_shapes()}
    settings = "--mode", "repair", "--caller-header", "X-Caller", "--threads", flags.threads or 1
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(Upstream(Path(folder))) as upstream,
        gateway(flags.artifact, upstream.url, *settings) as server,
    ):
        rows = [row for kind in flags.only for row in measure(server, kind, shapes[kind])]
    print_table(["Part", "Shape", "Status", "CPU ms", "Over ordinary", "Over a tenth"], rows)
    failed = [
        name
        for _, name, status, _, ratio, growth in rows
        if float(ratio) > MAX_COST or float(growth) > MAX_GROWTH or status == 500
    ]
    sys.exit(f"\nToo costly: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
