import random
import unicodedata

import numpy as np
import pytest
from rapidfuzz.distance import OSA

from scad.attacks import characters
from scad.attacks.meaning import opposed, same_form
from scad.attacks.recipes import Recipes, synonym_swaps
from scad.attacks.similarity import similar_sentences
from scad.attacks.synonyms import default_synonyms, read_synonyms
from scad.attacks.words import Word, find_words
from scad.errors import InputError
from scad.text.edits import Edit

GENERATORS = [
    characters.deepwordbug,
    characters.textbugger,
    characters.lookalike,
    characters.invisible,
]


@pytest.mark.parametrize("generate", GENERATORS)
@pytest.mark.parametrize("word", ["terrible", "Good", "ok", "x", "aaaa", "crème", "好看"])
def test_a_character_candidate_is_one_edit_away(generate, word):
    for seed in range(20):
        candidates = generate(word, random.Random(seed))
        assert candidates == generate(word, random.Random(seed))
        assert all(OSA.distance(word, other) == 1 for other in candidates)
        assert candidates or word != "terrible"


def test_lookalikes_come_from_other_scripts():
    for other in characters.lookalike("Terrible", random.Random(0)):
        (twin,) = (letter for letter in other if not letter.isascii())
        assert unicodedata.category(twin).startswith("L")


def test_words_keep_accents_and_apostrophes():
    words = [word.text for word in find_words("It's crème-brûlée, 10/10 ca n't")]
    assert words == ["It's", "crème", "brûlée", "ca", "n't"]


@pytest.mark.parametrize(
    "pair",
    [
        "good bad",
        "boring exciting",
        "huge tiny",
        "faster slower",
        "cheap expensive",
        "fails succeeds",
        "positively negatively",
        "watchable unwatchable",
        "plotful plotless",
    ],
)
def test_antonyms_are_opposed(pair):
    word, other = pair.split()
    assert opposed(word, other)
    assert opposed(other, word)


def test_swaps_keep_case_form_and_meaning():
    swaps = synonym_swaps({"good": ("bad", "goodly", "fine", "improves", "very", "nice")})
    assert swaps("Good", random.Random(0))[-2:] == ["Fine", "Nice"]
    assert not {"BAD", "IMPROVES", "VERY"} & set(swaps("GOOD", random.Random(0)))
    assert not same_form("movie", "films")


def test_the_default_table_holds_inflected_synonyms_and_no_antonyms():
    table = default_synonyms()
    assert len(table) > 25_000
    assert "tedious" in table["boring"]
    assert "films" in table["movies"]
    assert "great" not in table["bad"]  # one slang sense in WordNet
    assert "terrific" not in table["terrible"]


def test_a_table_is_read_from_json(tmp_path):
    path = tmp_path / "table.json"
    path.write_text('\ufeff{"Good": ["fine"], "br": []}')
    assert read_synonyms(path) == {"good": ("fine",)}


@pytest.mark.parametrize("content", ['{"good": "fine"}', "[]", "good,fine", "{}", ""])
def test_a_bad_table_is_refused_by_name(tmp_path, content):
    path = tmp_path / "table.json"
    path.write_text(content)
    with pytest.raises(InputError, match=r"table\.json"):
        read_synonyms(path)


def count_words(text):
    vector = np.array([text.split().count(word) for word in ("pad", "good", "fine")], float)
    return vector / np.linalg.norm(vector)


def test_similarity_is_judged_near_the_edit():
    seen = []
    keeps_meaning = similar_sentences(lambda text: seen.append(text) or count_words(text), 0.8)
    assert keeps_meaning("pad " * 50 + "good" + " pad" * 50, [Edit(200, 204, "fine")])
    assert seen[1] == seen[0].replace("good", "fine")
    assert 15 <= len(seen[0].split()) <= 25
    assert not keeps_meaning("pad good", [Edit(4, 8, "fine")])


def test_textbugger_filters_swaps_and_not_typos():
    recipe = Recipes({"good": ("fine",)}, encoder=lambda: count_words).build("textbugger")
    assert "fine" in recipe.candidates("pad good", Word(4, 8, "good"), random.Random(0))
    assert not recipe.keeps_meaning("pad good", [Edit(4, 8, "fine")])
    assert recipe.keeps_meaning("pad good", [Edit(4, 8, "go od")])


def test_the_masked_model_proposes_words_that_fit(tmp_path):
    from transformers import BertConfig, BertForMaskedLM, BertTokenizerFast

    from scad.attacks.masked_lm import MaskedWords

    near = {"good": 0.0, "bad": 0.1, "nice": 0.5, "fine": 0.3, "purple": 1.5, "enjoys": 0.1}
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "very", "##s", *near]
    (tmp_path / "vocab.txt").write_text("\n".join(vocabulary))
    BertTokenizerFast(str(tmp_path / "vocab.txt")).save_pretrained(tmp_path)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    BertForMaskedLM(BertConfig(vocab_size=len(vocabulary), **sizes)).save_pretrained(tmp_path)

    propose = MaskedWords(lambda w: np.array([np.cos(near[w]), np.sin(near[w])]), str(tmp_path))
    assert propose("very Good", Word(5, 9, "Good"), random.Random(0)) == ["Fine", "Nice"]
    assert propose("very goods", Word(5, 10, "goods"), random.Random(0)) == []
