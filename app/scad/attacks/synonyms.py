"""Synonym tables: lower-case word -> its synonyms, closest first."""

import codecs
import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

import wordfreq
from platformdirs import user_cache_path
from pydantic import TypeAdapter, ValidationError

from scad.attacks.meaning import inflections, opposed, readings
from scad.attacks.wordnet import load_wordnet
from scad.errors import InputError

Synonyms = Mapping[str, tuple[str, ...]]

_CACHE_NAME = "synonyms-1.json"  # renumber when the table changes
_WORD_LIST_SIZE = 150_000
_MAX_SYNONYMS = 12
_SIMILAR_WEIGHT = 0.3  # a neighbouring adjective sense, against the same sense
_MIN_AGREEMENT = 0.02


def read_synonyms(path: Path) -> Synonyms:
    """A JSON object of word -> list of words."""
    try:
        table = TypeAdapter(dict[str, list[str]]).validate_json(
            path.read_bytes().removeprefix(codecs.BOM_UTF8)
        )
    except ValidationError as error:
        first = error.errors()[0]
        where = f" (at {first['loc'][0]!r})" if first["loc"] else ""
        raise InputError(
            f'{path} must be a JSON object such as {{"good": ["fine", "nice"]}}: '
            f"{first['msg']}{where}"
        ) from error
    synonyms = {
        word.strip().lower(): tuple(other.strip().lower() for other in others)
        for word, others in table.items()
        if others
    }
    if not synonyms:
        raise InputError(f"{path} holds no synonyms")
    return synonyms


@cache
def default_synonyms() -> Synonyms:
    """WordNet's synonyms of common English words, inflected like the word."""
    path = user_cache_path("scad-guard", ensure_exists=True) / _CACHE_NAME
    if not path.exists():
        words = wordfreq.top_n_list("en", _WORD_LIST_SIZE)
        common = {word for word in words if word.isascii() and word.isalpha() and len(word) > 2}
        table = {word: wordnet_synonyms(word, common) for word in words if word in common}
        with NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
            json.dump({word: others for word, others in table.items() if others}, draft)
        Path(draft.name).replace(path)
    return read_synonyms(path)


def wordnet_synonyms(word: str, allowed: set[str]) -> list[str]:
    """Ranked by the chance that both words, met out of context, are used in the same sense."""
    wordnet = load_wordnet()
    agreement: dict[str, float] = {}
    for lemma, part, tag in readings(word):
        for sense, share in wordnet.shares.get((lemma, part), {}).items():
            near = dict.fromkeys(wordnet.senses[sense].similar, _SIMILAR_WEIGHT) | {sense: 1.0}
            for other_sense, weight in near.items():
                for other in wordnet.senses[other_sense].lemmas:
                    forms = inflections(other, part).get(tag) if other in allowed else None
                    if other != lemma and forms:
                        chance = weight * share * wordnet.shares[other, part].get(other_sense, 0)
                        agreement[forms[0]] = max(agreement.get(forms[0], 0), chance)
    return [
        other
        for other, chance in sorted(agreement.items(), key=lambda item: -item[1])
        if chance >= _MIN_AGREEMENT
        and other in allowed
        and other != word
        and not opposed(word, other)
    ][:_MAX_SYNONYMS]
