"""Time and peak memory of subspace fitting on the 67,349 GLUE phrases, after encoding.

    python -m benchmarks.subspaces --data DIR ARTIFACT

The first run encodes the phrases with the artifact's classifier and caches the features.
"""

import resource
import time
from pathlib import Path

import numpy as np

from benchmarks.script import common_flags
from scad.classifier.model import Encoding
from scad.corpus import read_rows
from scad.fitting.honest import FOLDS, Honest, encode_honest, fit_geometry
from scad.guard import Guard


def main() -> None:
    parser = common_flags(__doc__)
    parser.add_argument("artifact", type=Path)
    parser.add_argument("--encode-only", action="store_true")
    args = parser.parse_args()
    saved = args.cache / "glue-features.npz"
    if not saved.exists():
        texts = [row.text for row in read_rows(args.data / "sst2/glue-train.tsv.gz")]
        classifier = Guard.load(args.artifact, threads=args.threads).classifier
        encoding = encode_honest(classifier, texts, []).encoding
        args.cache.mkdir(parents=True, exist_ok=True)
        np.savez(saved, logits=encoding.logits, features=encoding.features)
    if args.encode_only:
        return

    arrays = np.load(saved)
    encoding = Encoding(arrays["logits"], arrays["features"], pooled=np.empty(0))
    owners = np.arange(len(encoding.features))
    start = time.perf_counter()
    geometry = fit_geometry(Honest([], owners % FOLDS, owners, encoding), None, 0, "cpu")
    print(
        f"{len(owners):,} features, {len(geometry.sizes)} subspaces of {geometry.sizes} points, "
        f"with {FOLDS} folds: {time.perf_counter() - start:.0f} s, "
        f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GiB"
    )


if __name__ == "__main__":
    main()
