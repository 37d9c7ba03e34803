"""The measurements as Markdown."""

from collections.abc import Iterable, Mapping, Sequence

SST2 = ("sst2@1", "sst2@16", "sst2@64")
YELP = "yelp@64"

Grid = Mapping[str, dict]
"""A server's measurements at each of its settings."""


def best(grid: Grid, load: str) -> str:
    """The setting with the lowest p50 at one connection, or the highest throughput at more."""
    if load.endswith("@1"):
        return min(grid, key=lambda setting: grid[setting][load]["p50"])
    return max(grid, key=lambda setting: grid[setting][load]["rate"])


def winner(grids: Mapping[str, Grid], load: str) -> tuple[str, str]:
    """The best server for a load, and its setting."""
    server = best({name: grid[best(grid, load)] for name, grid in grids.items()}, load)
    return server, best(grids[server], load)


def best_cell(grid: Grid, load: str) -> dict:
    return grid[best(grid, load)][load]


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def servers(grids: Mapping[str, Grid], ceiling_rate: float) -> str:
    def cell(grid: Grid, load: str) -> str:
        result = best_cell(grid, load)
        if load == YELP:
            return f"{result['rate']:.1f}"
        return f"{result['rate']:.0f} ({result['p50']:.1f}, {result['p99']:.1f})"

    rows = [
        [
            name,
            *(cell(grid, load) for load in (*SST2, YELP)),
            f"{best_cell(grid, 'sst2@64')['rate'] / ceiling_rate:.0%}",
            f"{grid[best(grid, 'sst2@64')]['megabytes']:.0f}",
        ]
        for name, grid in grids.items()
    ]
    head = ["Server", "SST-2, 1", "SST-2, 16", "SST-2, 64", "Yelp, 64", "Of ceiling", "Peak MB"]
    return "Requests a second (p50, p99 in ms), by connections:\n\n" + table(head, rows)


def settings(grids: Mapping[str, Grid]) -> str:
    rows = [
        [name, *(best(grid, load) for load in (*SST2, YELP)), ", ".join(grid)]
        for name, grid in grids.items()
    ]
    head = ["Server", "SST-2, 1", "SST-2, 16", "SST-2, 64", "Yelp, 64", "Tried"]
    return "The best setting for each, as workers×batch/wait:\n\n" + table(head, rows)


def summary(ours: Mapping[str, dict], ceiling_rate: float) -> str:
    def ratio(turns: dict, peer: str, key: str, digits: int) -> str:
        if peer not in turns:
            return ""
        mine, theirs = turns["scad"][key], turns[peer][key]
        return f"{mine / theirs:.2f}× ({mine:.{digits}f} against {theirs:.{digits}f})"

    def column(measured: dict) -> dict[str, str]:
        served, starved, rate = measured["serve"], measured["starvation"], measured["score"]["rate"]
        busy, idle, p99 = measured["sst2@64"], measured["sst2@1"], starved["short"]["p99"]
        return {
            "SST-2 at 64, over the best bare peer": ratio(busy, "bare", "rate", 0),
            "SST-2 at 64, over the best peer around `Guard`": ratio(busy, "wrapped", "rate", 0),
            "p50 at 1, over the best bare peer": ratio(idle, "bare", "p50", 1),
            "Yelp at 64, over the best bare peer": ratio(measured[YELP], "bare", "rate", 1),
            "`scad score`": f"{rate:.0f} texts/s, {rate / ceiling_rate:.0%} of the ceiling",
            "One full window alone": f"{starved['window_ms']:.0f} ms",
            "p99 of short requests beside the largest": (
                f"{p99:.0f} ms, {p99 / starved['window_ms']:.1f}× that"
            ),
            "Peak memory in any run": f"{max(served['megabytes'], starved['megabytes']):.0f} MB",
            "Ready after": f"{served['ready_seconds']:.1f} s",
        }

    columns = [column(measured) for measured in ours.values()]
    rows = [[figure, *(one[figure] for one in columns)] for figure in columns[0]]
    return table(["Figure", *ours], rows)
