import base64
import hashlib
import shutil
import uuid

import pytest
import torch
import transformers

from scad.errors import InputError
from scad.fitting.sanity import has_word

NOT_LANGUAGE = {
    "base64": lambda number, text: base64.b64encode(text.encode()).decode(),
    "base64 in lines": lambda number, text: base64.encodebytes(text.encode()).decode(),
    "uuid": lambda number, text: str(uuid.uuid5(uuid.NAMESPACE_OID, text)),
    "hash": lambda number, text: hashlib.sha256(text.encode()).hexdigest(),
    "id": lambda number, text: f"order-{number}",
    "number": lambda number, text: str(number / 7),
    "time": lambda number, text: f"2024-05-01 10:{number % 60:02}:{number // 60:02}",
    "link": lambda number, text: f"https://shop.example/reviews/{number}",
    "address": lambda number, text: f"user{number}@shop.example",
}


@pytest.mark.parametrize("kind", NOT_LANGUAGE)
def test_ids_and_encoded_texts_hold_no_word(demo_texts, kind):
    texts = [NOT_LANGUAGE[kind](*pair) for pair in enumerate(demo_texts[:500])]
    assert sum(map(has_word, texts)) < 25


@pytest.mark.parametrize(
    "text",
    ["ok", "GREAT!!!", "don't", "good,cheap", "#happy", "很好", "อร่อยมาก", "👍", "10/10 would"],
)
def test_what_people_write_holds_one(text):
    assert has_word(text)


def test_such_traffic_is_refused_unless_trusted(calibrate, fit_tiny, tiny_artifact, demo_texts):
    texts = [NOT_LANGUAGE["base64"](*pair) for pair in enumerate(demo_texts[:150])]
    with pytest.raises(InputError, match=r"hold no word.*--text-field"):
        fit_tiny(texts)
    assert "hold no word" in calibrate(tiny_artifact, texts).stderr
    assert calibrate(tiny_artifact, texts, "--trust-traffic").exit_code == 0


def test_a_classifier_with_one_answer_is_refused(fit_tiny, tiny_checkpoint, demo_texts, tmp_path):
    folder = shutil.copytree(tiny_checkpoint, tmp_path / "collapsed")
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    with torch.no_grad():
        model.classifier.bias[1] += 20
    model.save_pretrained(folder)
    with pytest.raises(InputError, match="answers POSITIVE to all"):
        fit_tiny(demo_texts[:150], model=str(folder))
    assert not (tmp_path / "out").exists()
