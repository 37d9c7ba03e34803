"""The share of honest streams that the memory refuses, replayed in order.

    python -m benchmarks.memory.honest --data DIR --artifact ARTIFACT

The rule was chosen on first halves, so the second halves are shown apart.
"""

import random
from pathlib import Path

from benchmarks.memory import templates
from benchmarks.memory.verdicts import KeptGuard
from benchmarks.script import common_flags, print_table, read
from scad.attacks.characters import deepwordbug
from scad.memory import LENIENCIES, replay


def corrections(texts: list[str], typos: int) -> list[str]:
    """Each text with typos, and then as it should be."""
    rng, stream = random.Random(0), []
    for text in texts:
        words = text.split()
        long = [place for place, word in enumerate(words) if len(word) > 3 and word.isalpha()]
        if len(long) >= typos:
            for place in rng.sample(long, typos):
                words[place] = deepwordbug(words[place], rng)[0]
            stream += [" ".join(words), text]
    return stream


def main() -> None:
    parser = common_flags(__doc__)
    parser.add_argument("--artifact", type=Path, required=True)
    args = parser.parse_args()
    guard = KeptGuard(args.artifact, args.cache, args.threads)

    def texts(name: str) -> list[str]:
        return [row["text"] for row in read(args.data / name)]

    tweets, sentences = texts("benign/tweets.jsonl.gz"), texts("sst2/test.jsonl")
    streams = {
        "Airline tweets": texts("streams/airline.jsonl.gz"),
        "Retweets": texts("streams/retweets.jsonl.gz"),
        "TweetEval": tweets,
        "A third templates": templates.stream(tweets, len(tweets)),
        "One typo, then corrected": corrections(sentences[:600], 1),
        "Two typos, then corrected": corrections(sentences[:600], 2),
        "Yelp": texts("yelp/test.jsonl.gz"),
    }
    table = []
    for name, stream in streams.items():
        verdicts = guard.score_batch(stream)
        refused = [replay(stream, verdicts, leniency) for leniency in LENIENCIES[:-1]]
        shares = [refused[0][len(stream) // 2 :].mean(), *(each.mean() for each in refused)]
        table.append([name, len(stream), *(f"{100 * share:.2f}" for share in shares)])
    levels = [f"Leniency {leniency}" for leniency in LENIENCIES[1:-1]]
    print_table(["Refused, %", "Texts", "Second half", "Whole", *levels], table)


if __name__ == "__main__":
    main()
