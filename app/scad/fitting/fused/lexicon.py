"""Builds the lexicon: a public word list, the honest texts' counts, and each word's polarity."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import wordfreq
from scipy import sparse
from scipy.sparse.linalg import lsqr

from scad.arrays import Bools, Floats, Ints
from scad.attacks.synonyms import Synonyms
from scad.classifier.model import Classifier
from scad.detectors.fused.lexicon import Lexicon
from scad.detectors.fused.units import UnitReader, token_means
from scad.progress import bar

_WORDS = 120_000
_COMPONENTS = 48
_FAR_PRIOR, _SWAP_AIM = -1.5, 2.5
_RIDGE = 2.0
_CHUNK = 2_000


@dataclass(frozen=True)
class WordStatistics:
    """What the lexicons of all folds are made from.

    `places` holds each text's words in the list, `bags` (texts, V) counts them, and `logits`
    (texts, C) are its centred logits.
    The classifier has read the words `asked` (K,) alone: `responses` (K, k) are the principal
    components of its features, and `meanings` (K, D) its early states, of unit length.
    """

    blank: Lexicon
    places: Sequence[Ints]
    bags: sparse.csr_array
    logits: Floats
    asked: Ints
    responses: Floats
    meanings: Floats

    def lexicon(self, kept: Bools) -> Lexicon:
        """From the `kept` texts only."""
        leads = self._leads(self.bags[np.flatnonzero(kept)], self.logits[kept])
        return replace(self.counted(kept), leads=leads)

    def counted(self, kept: Bools) -> Lexicon:
        """The same without the leads, which the probe does not read."""
        rows = np.flatnonzero(kept)
        keys = np.concatenate([self.blank.pair_keys(self.places[row]) for row in rows.tolist()])
        pairs, times = np.unique(keys[keys >= 0], return_counts=True)
        counts = np.asarray(self.bags[rows].sum(axis=0), np.int32)
        return replace(self.blank, counts=counts, pairs=pairs, pair_counts=times.astype(np.int32))

    def _leads(self, bags: sparse.csr_array, logits: Floats) -> Floats:
        """Ridge regression of the logits on the words, as each class's lead over the others' mean.

        A word's weight is its own plus one that is linear in the classifier's response to it, so
        words that the texts lack get a weight too.
        """
        seen = np.flatnonzero(bags.sum(axis=0))
        scaled = sparse.diags_array(4 / np.sqrt(bags.sum(axis=1) + 4)) @ bags
        shared = np.column_stack(
            [scaled[:, self.asked] @ self.responses, np.full(len(logits), 10.0)]
        )
        design = sparse.hstack([scaled[:, seen] / 3, shared]).tocsr()
        weights = np.column_stack(
            [lsqr(design, column, _RIDGE, iter_lim=150)[0] for column in logits.T]
        )
        polarity = np.zeros((bags.shape[1], logits.shape[1]), np.float32)
        polarity[seen] = weights[: len(seen)] / 3
        polarity[self.asked] += self.responses @ weights[len(seen) : -1]
        return polarity * float(logits.shape[1] / (logits.shape[1] - 1))


def word_statistics(
    texts: Sequence[str],
    logits: Floats,
    classifier: Classifier,
    synonyms: Synonyms,
    asked_words: int,
) -> WordStatistics:
    """`logits` are those of `texts`. The classifier reads the commonest `asked_words` alone."""
    blank = _public_lexicon(synonyms, len(classifier.labels))
    places = _places(texts, blank)
    bags = _bags(places, len(blank.counts))
    counted = replace(blank, counts=np.asarray(bags.sum(axis=0), np.int32))
    asked = np.argsort(-counted.log_probabilities, kind="stable")[:asked_words]
    features, meanings = [], []
    with bar(len(asked), "Reading common words", "word") as progress:
        for start in range(0, len(asked), _CHUNK):
            words = [blank.speller.words[place] for place in asked[start : start + _CHUNK]]
            windows = [parts[0] for parts in classifier.split(words)]
            encoding = classifier.run(windows, states=True)
            features.append(encoding.features)
            stops = np.cumsum(list(map(len, windows)))
            early = encoding.states[:, : encoding.features.shape[1]]
            meanings.append(token_means(np.append(0, stops[:-1]) + 1, stops - 1, early))
            progress.update(len(windows))
    centred = np.concatenate(features) - np.concatenate(features).mean(axis=0)
    responses = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -_COMPONENTS:]
    early = np.concatenate(meanings) - np.concatenate(meanings).mean(axis=0)
    return WordStatistics(
        blank,
        places,
        bags,
        logits - logits.mean(axis=1, keepdims=True),
        asked,
        responses / (np.linalg.norm(responses, axis=1).mean() + 1e-9),
        early / (np.linalg.norm(early, axis=1, keepdims=True) + 1e-9),
    )


def _public_lexicon(synonyms: Synonyms, classes: int) -> Lexicon:
    frequencies = wordfreq.get_frequency_dict("en")
    words = [w for w in wordfreq.top_n_list("en", _WORDS) if w.replace("'", "").isalpha()]
    index = {word: place for place, word in enumerate(words)}
    pairs = np.array(
        [
            (index[word], index[other])
            for word, others in synonyms.items()
            for other in others
            if word in index and other in index
        ]
    ).reshape(-1, 2)
    related = sparse.csr_array((np.ones(len(pairs)), pairs.T), (len(words), len(words)))
    related = (related + related.T).tocsr()
    return Lexicon(
        spelled=np.frombuffer("\n".join(words).encode(), np.uint8),
        general=np.log([frequencies[word] for word in words], dtype=np.float32),
        counts=np.zeros(len(words), np.int32),
        leads=np.zeros((len(words), classes), np.float32),
        synonyms=related.indices.astype(np.int32),
        starts=related.indptr.astype(np.int32),
        pairs=np.empty(0, np.int64),
        pair_counts=np.empty(0, np.int32),
        far_prior=np.asarray(_FAR_PRIOR),
        swap_aim=np.asarray(_SWAP_AIM),
    )


def _places(texts: Sequence[str], lexicon: Lexicon) -> list[Ints]:
    """Each text's words in the list, or -1."""
    reader, places = UnitReader(lexicon), list[Ints]()
    for start in range(0, len(texts), _CHUNK // 8):
        units = reader.read(texts[start : start + _CHUNK // 8])
        words = units.records["gap"] == 0
        cuts = np.searchsorted(units.owners[words], np.arange(1, len(units.bounds) - 1))
        places += np.split(units.records["place"][words].astype(np.int64), cuts)
    return places


def _bags(places: Sequence[Ints], words: int) -> sparse.csr_array:
    rows, columns = (
        np.repeat(np.arange(len(places)), list(map(len, places))),
        np.concatenate(places),
    )
    listed = columns >= 0
    cells = np.ones(listed.sum()), (rows[listed], columns[listed])
    return sparse.csr_array(cells, (len(places), words))
