"""The attacks by name. A recipe loads only the models and tables that it uses."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from scad.attacks import characters, disguises
from scad.attacks.meaning import opposed, readings, same_form
from scad.attacks.names import RECIPES
from scad.attacks.search import Candidates, Filter, Recipe
from scad.attacks.similarity import Embed, load_encoder, similar_sentences
from scad.attacks.synonyms import Synonyms, default_synonyms
from scad.attacks.words import WordCandidates, is_content
from scad.errors import InputError
from scad.text.edits import Edit, match_case

_MAX_SWAPPED_SHARE = 0.4
_TEXTBUGGER_SYNONYMS = 5


def by_word(*generators: WordCandidates) -> Candidates:
    """Joins generators that need no context."""
    return lambda _, word, rng: [other for make in generators for other in make(word.text, rng)]


def synonym_swaps(synonyms: Synonyms, limit: int | None = None) -> WordCandidates:
    """The table's entries that fit the word's form and are not its antonyms."""

    def swaps(word: str, rng: random.Random) -> list[str]:
        lower = word.lower()
        return [
            match_case(other, word)
            for other in synonyms.get(lower, ())
            if is_content(other)
            and (same_form(lower, other) or not readings(lower))
            and not opposed(lower, other)
        ][:limit]

    return swaps


@dataclass
class Recipes:
    """`min_similarity` of 0 switches the sentence filter off; no `synonyms` means the default."""

    synonyms: Synonyms | None = None
    min_similarity: float = 0.7
    encoder: Callable[[], Embed] = field(default=load_encoder, repr=False)

    def build(self, name: str) -> Recipe:
        match name:
            case "deepwordbug":
                return Recipe(by_word(characters.deepwordbug))
            case "lookalike":
                return Recipe(by_word(characters.lookalike))
            case "invisible":
                return Recipe(by_word(characters.invisible))
            case "disguise":
                return Recipe(by_word(disguises.disguise))
            case "textbugger":
                swaps = synonym_swaps(self._table, _TEXTBUGGER_SYNONYMS)
                bugs = by_word(characters.textbugger, swaps)
                return Recipe(bugs, self._filter_on_synonyms(), _MAX_SWAPPED_SHARE)
            case "textfooler":
                return Recipe(
                    by_word(synonym_swaps(self._table)), self._filter(), _MAX_SWAPPED_SHARE
                )
            case "bert-attack":
                from scad.attacks.masked_lm import MaskedWords  # the only one that needs torch

                return Recipe(MaskedWords(self._embed), self._filter(), _MAX_SWAPPED_SHARE)
        raise InputError(f"no recipe is named {name!r}; choose from {', '.join(RECIPES)}")

    @property
    def _table(self) -> Synonyms:
        return default_synonyms() if self.synonyms is None else self.synonyms

    @cached_property
    def _embed(self) -> Embed:
        return self.encoder()

    def _filter(self) -> Filter | None:
        return similar_sentences(self._embed, self.min_similarity) if self.min_similarity else None

    def _filter_on_synonyms(self) -> Filter | None:
        """A reader sees through a typo and the encoder does not, so only swaps are compared."""
        similar, table = self._filter(), self._table
        if similar is None:
            return None

        def keeps_meaning(text: str, edits: Sequence[Edit]) -> bool:
            swaps = [
                edit
                for edit in edits
                if edit.replacement.lower() in table.get(text[edit.start : edit.end].lower(), ())
            ]
            return edits[-1] not in swaps or similar(text, swaps)

        return keeps_meaning
