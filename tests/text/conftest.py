import numpy as np
import pytest
import wordfreq

from scad.text.spelling import Speller


@pytest.fixture(scope="session")
def speller():
    words = [word for word in wordfreq.top_n_list("en", 20_000) if word.replace("'", "").isalpha()]
    return Speller(words, np.log([wordfreq.word_frequency(word, "en") for word in words]))
