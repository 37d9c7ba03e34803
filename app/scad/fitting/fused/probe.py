"""Teaches the probe to tell misspelled and swapped words from honest ones."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, dropout

from scad.arrays import Bools, Floats, Ints
from scad.attacks.recipes import WordCandidates
from scad.attacks.words import apply_edits, edited_spans
from scad.classifier.model import Classifier
from scad.detectors.fused.learned import Probe
from scad.detectors.fused.lexicon import Lexicon
from scad.detectors.fused.reading import FACTS, probe_rows, read_words
from scad.fitting.fused.edits import SWAPS, random_edits
from scad.progress import bar

_WORDS_AN_EDIT = 7
_SWAP_WEIGHT = 3  # swaps are the harder to see
_FACT_WEIGHT = 8  # or weight decay would drown the lexicon's few columns among the states
_CHUNK = 256
_HIDDEN, _STEPS, _BATCH = 48, 800, 256


@dataclass(frozen=True)
class WordExamples:
    """The probe's `rows`, `targets` (n, 2) for misspelled and swapped, and each row's text."""

    rows: Floats
    targets: Floats
    owners: Ints


def word_examples(
    texts: Sequence[str],
    lexicons: Sequence[Lexicon],
    classifier: Classifier,
    tamperings: Mapping[str, WordCandidates],
    seed: int,
) -> WordExamples:
    """Edits random words of `texts`. Text i is read with lexicons[i], which has not counted it."""
    rng = random.Random(seed)
    weights = [_SWAP_WEIGHT if kind in SWAPS else 1 for kind in tamperings]
    rows: list[Floats] = []
    targets: list[tuple[bool, bool]] = []
    with bar(len(texts), "Reading edited texts") as progress:
        for start in range(0, len(texts), _CHUNK):
            batch = texts[start : start + _CHUNK]
            kinds = rng.choices(list(tamperings), weights, k=len(batch))
            counts = [1 + rng.randint(0, text.count(" ") // _WORDS_AN_EDIT) for text in batch]
            edits = [
                random_edits(text, tamperings[kind], count, rng)
                for text, kind, count in zip(batch, kinds, counts, strict=True)
            ]
            windows = [parts[0] for parts in classifier.split(list(map(apply_edits, batch, edits)))]
            states = classifier.run(windows, states=True).states
            for place, window in enumerate(windows):
                lexicon = lexicons[start + place]
                words = read_words(window, lexicon)
                rows.append(probe_rows(words, window, states[place], lexicon).astype(np.float16))
                spans, swap = edited_spans(edits[place]), kinds[place] in SWAPS
                for word in words:
                    edited = any(word.start < end and begin < word.end for begin, end in spans)
                    targets.append((edited and not swap, edited and swap))
            progress.update(len(batch))
    owners = np.repeat(np.arange(len(texts)), [len(own) for own in rows])
    return WordExamples(np.concatenate(rows), np.array(targets, np.float32), owners)


def train_probe(examples: WordExamples, kept: Bools, seed: int) -> Probe:
    """From the `kept` rows only. The scaling of the inputs is folded into the first layer."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # on a busy machine, threads that meet at each small step crawl
    rows, targets = torch.as_tensor(examples.rows), torch.as_tensor(examples.targets)
    chosen = torch.as_tensor(
        np.random.default_rng(seed).choice(np.flatnonzero(kept), (_STEPS, _BATCH))
    )
    some = rows[chosen[:20].ravel()].float()
    mean, spread = some.mean(0), some.std(0).clamp(min=0.1)
    spread[-FACTS:] /= _FACT_WEIGHT
    first, second = torch.nn.Linear(rows.shape[1], _HIDDEN), torch.nn.Linear(_HIDDEN, 2)
    parameters = [*first.parameters(), *second.parameters()]
    optimizer = torch.optim.Adam(parameters, 2e-3, weight_decay=4e-3, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, _STEPS)
    for picked in chosen:
        inner = dropout(first(rows[picked].float().sub_(mean).div_(spread)).relu(), 0.2)
        optimizer.zero_grad()
        torch.autograd.backward(binary_cross_entropy_with_logits(second(inner), targets[picked]))
        optimizer.step()
        schedule.step()
    hidden = first.weight.T / spread[:, None]
    parts = hidden, first.bias - mean @ hidden, second.weight.T, second.bias
    return Probe(*(part.detach().contiguous().numpy() for part in parts))
