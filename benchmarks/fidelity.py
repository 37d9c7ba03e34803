"""The int8 graph against Optimum's fp32 graph, and against itself in other batches.

python -m benchmarks.fidelity --data DIR ARTIFACT
"""

import argparse
import random
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from scad.attacks.names import PUBLISHED
from scad.corpus import read_records, read_rows
from scad.evaluation.metrics import auc
from scad.guard import Guard

ALONE = 500


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("artifact", type=Path)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    threadpool_limits(1, "blas")
    texts = [row.text for row in read_rows(args.data / "sst2/test.jsonl")]
    attacks = [record for _, record in read_records(args.data / "attacks/sst2-greedy.jsonl")]

    labels = {}
    for graph in ("fp32", "int8"):
        guard = Guard.load(args.artifact, "cpu", args.threads, graph, cache=False)
        verdicts = guard.score(texts)
        labels[graph] = np.array([verdict.label for verdict in verdicts])
        honest = np.array([verdict.score for verdict in verdicts])
        areas = [
            auc(
                honest,
                np.array(
                    [
                        v.score
                        for v in guard.score(a["text"] for a in attacks if a["attack"] == name)
                    ]
                ),
            )
            for name in PUBLISHED
        ]
        rejected = np.mean([verdict.reject for verdict in verdicts])
        print(f"{graph}: mean AUC {100 * np.mean(areas):.2f}, honest texts rejected {rejected:.2%}")
    print(f"labels that agree: {np.mean(labels['fp32'] == labels['int8']):.2%} of {len(texts):,}")

    some = random.Random(0).sample(range(len(texts)), ALONE)
    longest = " ".join(texts[:30])
    alone = [guard.score([texts[index]])[0] for index in some]
    beside = guard.score([longest, *(texts[index] for index in some)])[1:]
    pairs = [
        *zip(alone, beside, strict=True),
        *zip(alone, (verdicts[index] for index in some), strict=True),
    ]
    print(
        f"alone against two batchings, {ALONE} texts: "
        f"{sum(a.reject != b.reject for a, b in pairs)} verdicts differ, "
        f"largest score difference {max(abs(a.score - b.score) for a, b in pairs):.1e}"
    )


if __name__ == "__main__":
    main()
