"""Who is compared on which load, and with which settings."""

from dataclasses import dataclass

from benchmarks.speed.peers import Tuning

OURS = "`scad serve`"
FP32, INT8, GUARD = "bare fp32", "stock int8", "`Guard`"


@dataclass(frozen=True)
class Peer:
    model: str
    server: str
    tuning: Tuning

    def __str__(self) -> str:
        return f"{self.server} {self.tuning}"


@dataclass(frozen=True)
class Load:
    """`counts` are the texts that each model is sent in a round, so that all take a few seconds."""

    name: str
    data: str
    connections: int
    rounds: int
    counts: dict[str, int]


SENTENCES = Load("SST-2", "sst2/test.jsonl", 64, 3, {OURS: 1792, GUARD: 1792, INT8: 896, FP32: 448})
REVIEWS = Load("Yelp", "yelp/test.jsonl.gz", 64, 3, {OURS: 320, INT8: 192, FP32: 128})
STREAM = Load("Retweets", "streams/retweets.jsonl.gz", 64, 1, {OURS: 4000, INT8: 512, FP32: 256})
ALONE = Load("SST-2 alone", "sst2/test.jsonl", 1, 1, {OURS: 192, INT8: 192, FP32: 192})
LOADS = (SENTENCES, REVIEWS, STREAM, ALONE)


def candidates(model: str, cores: int) -> list[Peer]:
    """Padding makes large batches slow for the stock graphs; the guard's graph has none."""
    if model == GUARD:
        points = [(cores, 8, 2), (cores, 16, 5), (cores, 32, 10)]
    else:
        points = [(1, 1, 0), (cores, 1, 0), (cores, 2, 1), (cores, 4, 2), (1, 8, 5)]
    servers = ("mosec", "LitServe") if model == FP32 else ("mosec",)
    return [Peer(model, server, Tuning(*point)) for server in servers for point in points]


def known_best(model: str, load: Load, cores: int) -> Peer:
    """A candidate that none beat on two cores with VNNI."""
    if model == GUARD:
        return Peer(model, "mosec", Tuning(cores, 16, 5))
    if load is ALONE:
        return Peer(model, "mosec", Tuning(1, 1, 0))
    if load is REVIEWS:
        return Peer(model, "LitServe" if model == FP32 else "mosec", Tuning(cores, 1, 0))
    return Peer(model, "mosec", Tuning(cores, 2, 1))
