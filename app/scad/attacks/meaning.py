"""Word-level checks that a replacement fits the sentence and says the same."""

from functools import cache, lru_cache

import lemminflect
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from scad.attacks.wordnet import SenseId, load_wordnet

_PARTS = {"NOUN": "n", "VERB": "v", "ADJ": "a", "ADV": "r"}
_NEGATING = ("un", "in", "im", "il", "ir", "dis", "non", "anti", "mis")
_remember = lru_cache(maxsize=200_000)


@_remember
def readings(word: str) -> tuple[tuple[str, str, str], ...]:
    """Each (lemma, WordNet part of speech, Penn tag) that a lower-case word can be."""
    return tuple(
        (lemma, _PARTS[part], tag)
        for part, lemmas in lemminflect.getAllLemmas(word).items()
        if part in _PARTS
        for lemma in lemmas
        for tag, forms in inflections(lemma, _PARTS[part]).items()
        if word in forms
    )


@_remember
def inflections(lemma: str, part: str) -> dict[str, tuple[str, ...]]:
    universal = next(name for name, letter in _PARTS.items() if letter == part)
    forms: dict[str, tuple[str, ...]] = lemminflect.getAllInflections(lemma, universal)
    if "NNS" in forms:  # the singular is listed as a second plural of every mass noun
        forms["NNS"] = tuple(form for form in forms["NNS"] if form != lemma)
    if "VBD" in forms:
        forms.setdefault("VBN", forms["VBD"])
    return forms


def same_form(word: str, other: str) -> bool:
    """Both can be the same part of speech, in the same inflection."""
    return bool({tag for *_, tag in readings(word)} & {tag for *_, tag in readings(other)})


def valence(word: str) -> float:
    """VADER's rating of the word or else its stem, from -4 to 4; 0 if it lists neither."""
    ratings = _valences()
    return next((ratings[stem] for stem in _stems(word) if stem in ratings), 0.0)


def opposed(word: str, other: str) -> bool:
    """Antonyms by sentiment, by a negating affix, or in WordNet."""
    return (
        valence(word) * valence(other) < 0
        or _negates(word, other)
        or _negates(other, word)
        or not _antonym_senses(word).isdisjoint(_senses(other))
    )


def _stems(word: str) -> list[str]:
    adjective = [word.removesuffix("ly")] if word.endswith("ly") else []
    return [word, *(lemma for lemma, *_ in readings(word)), *adjective]


def _negates(word: str, other: str) -> bool:
    if any(word == prefix + other for prefix in _NEGATING):
        return True
    return word.endswith("less") and other.removesuffix("ful") == word.removesuffix("less")


@_remember
def _senses(word: str) -> frozenset[SenseId]:
    """With the head of each adjective's cluster, since only heads have antonyms."""
    wordnet = load_wordnet()
    own = {
        sense
        for stem in _stems(word)
        for part in _PARTS.values()
        for sense in wordnet.shares.get((stem, part), ())
    }
    satellites = (wordnet.senses[sense] for sense in own if wordnet.senses[sense].satellite)
    return frozenset(own.union(*(satellite.similar for satellite in satellites)))


@_remember
def _antonym_senses(word: str) -> frozenset[SenseId]:
    senses = load_wordnet().senses
    return frozenset(other for sense in _senses(word) for other in senses[sense].opposite)


@cache
def _valences() -> dict[str, float]:
    return dict(SentimentIntensityAnalyzer().lexicon)
