"""A text -> keyed hashes of itself and of its words, as a reader sees them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import blake2s
from typing import NamedTuple

from scad.text.plain import plain
from scad.verdict import Verdict

# A classifier labels a long text by the tokens at one of its ends.
_WORDS_AT_EACH_END = 512
_UNSPACED_LETTER = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
# BERT's tokenizer reads across these, so they could cut words up at no cost to an attacker.
_UNREAD = re.compile("[\x0b\x0c\x1c-\x1f\x85\u1734\ufffd]")
_HOST = re.compile(r"https?://[\w.-]{1,40}/")
_RUN = re.compile(r"[^\W_]+")
_SPELLED_OUT = re.compile(r" [a-z](?: [a-z]){2,}(?= )")
_DIGITS = "0123456789"

WORD_BYTES = 8


class Fingerprint(NamedTuple):
    """`label` is the number of a class; `served` is whether a caller could be given it."""

    digest: bytes
    words: bytes
    label: int
    served: bool
    p_value: float


@dataclass(frozen=True)
class Fingerprinter:
    """Holds no state, so any thread or process may run it."""

    key: bytes = field(repr=False)

    def __call__(self, texts: Sequence[str], verdicts: Sequence[Verdict]) -> list[Fingerprint]:
        # Repair mode answers for the repaired text, so misspelling every word hides nothing.
        read = [
            words(verdict.repaired.text if verdict.repaired else text)
            for text, verdict in zip(texts, verdicts, strict=True)
        ]
        for found in read:
            del found[_WORDS_AT_EACH_END:-_WORDS_AT_EACH_END]
        hashes = {w: blake2s(self.key + w).digest()[:WORD_BYTES] for w in set().union(*read)}
        hashed = (b"".join(map(hashes.__getitem__, found)) for found in read)
        return list(map(self._take, texts, verdicts, hashed))

    def _take(self, text: str, verdict: Verdict, hashed_words: bytes) -> Fingerprint:
        probabilities = (verdict.repaired or verdict).probabilities
        return Fingerprint(
            blake2s(text.encode(errors="surrogatepass"), key=self.key).digest(),
            hashed_words,
            probabilities.index(max(probabilities)),
            not verdict.reject or verdict.repaired is not None,
            verdict.p_value,
        )


def words(text: str) -> list[bytes]:
    """Without punctuation, numbers, codes and the hosts of links. "d.u.l.l" is "dull"."""
    seen = plain(_UNREAD.sub("", text))
    if "://" in seen:
        seen = _HOST.sub(" ", seen)
    if not seen.isascii():
        seen = _UNSPACED_LETTER.sub(r" \g<0> ", seen)
    runs = [run.rstrip(_DIGITS) for run in _RUN.findall(seen)]
    spaced = f" {' '.join(filter(str.isalpha, runs))} "
    return _SPELLED_OUT.sub(lambda run: " " + run[0][1::2], spaced).encode().split()
