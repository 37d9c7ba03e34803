"""Each architecture in docs/models.md gets the graphs listed there, and its owner's answers."""

import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
import transformers

from scad.errors import InputError
from scad.export import graphs, weights
from scad.export.checkpoint import load_base, load_checkpoint
from tests import tiny

PAGE = (Path(__file__).parents[2] / "docs" / "models.md").read_text()
TABLE = {
    "bertweet" if name == "BERTweet" else kind: tuple(re.findall(r"`(\w+)`", listed))
    for name, kind, listed in re.findall(r"^\| (.+?) \| `([\w-]+)` \| (`.+?`) \|", PAGE, re.M)
}
TOLERANCES = {"fp32": 1e-4, "fp16": 0.01, "int8": 0.02}
ODD = ["", " a  b\n\nc \x1c d\n", "好 ｆ <s> [SEP] <mask> x@@ 😀", "camembert <unk> qzxqzxqz"]


@pytest.fixture
def texts(demo_texts):
    return [*demo_texts[500:520], *ODD, " ".join(demo_texts[:35])]


def owners(source, texts, **options):
    pipeline = transformers.pipeline("text-classification", str(source), device="cpu")
    answers = pipeline(texts, top_k=None, truncation=True, **options)
    return np.array([[s["score"] for s in sorted(a, key=lambda s: s["label"])] for a in answers])


def assert_answers(made, texts, expected):
    assert np.ptp(expected[:, 0]) > 0.04
    for graph in made.export.graphs:
        found = made.classifier(graph).encode(texts).probabilities
        np.testing.assert_allclose(found, expected, atol=TOLERANCES[graph], err_msg=graph)


def test_the_table_lists_every_architecture_with_a_fast_graph():
    assert {kind for kind in TABLE if "int8" in TABLE[kind]} == {*weights._LAYOUTS, "bertweet"}


@pytest.mark.parametrize("kind", TABLE)
def test_graphs_and_answers(exported, texts, kind):
    made = exported(kind)
    assert set(made.export.graphs) == set(TABLE[kind])
    assert made.export.missing == (
        {} if "int8" in TABLE[kind] else {"int8": f"{kind} layers are not BERT's"}
    )
    options = {"max_length": 128} if kind == "bertweet" else {}  # its tokenizer states no limit
    assert_answers(made, texts, owners(made.source, texts, **options))


def test_bertweet_reads_pieces_that_its_vocabulary_lacks_as_unknown(exported, demo_texts):
    made = exported("bertweet")
    slow = transformers.AutoTokenizer.from_pretrained(made.source)
    split = made.classifier("int8").split(demo_texts[200:400])
    lacking = [parts[0].source for parts in split if parts[0].ids.max() >= len(slow)]
    assert len(lacking) > 10
    assert_answers(made, lacking, owners(made.source, lacking, max_length=128))


def test_modernbert_reads_long_texts_without_holding_every_pair(exported, demo_texts):
    made, long = exported("modernbert"), " ".join(demo_texts[:50])
    classifier = made.classifier("fp32")
    ((window,),) = classifier.split([long])
    assert len(window) > 1000
    assert classifier.window_tokens == 8192
    np.testing.assert_allclose(
        classifier.encode([long]).probabilities, owners(made.source, [long]), atol=1e-4
    )
    operators = [node.op_type for node in onnx.load(made.folder / "fp32.onnx").graph.node]
    assert (operators.count("Loop"), operators.count("Softmax")) == (3, 0)


def test_relative_positions_read_as_far_as_the_tokenizer_lets_them(copy_of, export_from, texts):
    source = copy_of("deberta-v2", tokenizer={"model_max_length": ...})
    made = export_from(source)
    assert len(made.classifier("fp32").split(texts[-1:])[0][0]) > 512
    assert_answers(made, texts, owners(source, texts))


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("bert", {"truncation_side": "left"}),
        ("roberta", {"truncation_side": "left", "padding_side": "left", "model_max_length": 24}),
        ("roberta", {"add_prefix_space": True, "split_special_tokens": True}),
        ("bert", {"do_lower_case": False}),
    ],
)
def test_the_tokenizers_settings_hold(copy_of, export_from, texts, kind, settings):
    source = copy_of(kind, tokenizer=settings)
    assert_answers(export_from(source), texts, owners(source, texts))


def test_a_sentencepiece_model_alone_will_do(copy_of, export_from, texts):
    source = copy_of("xlm-roberta")
    (source / "tokenizer.json").unlink()
    assert_answers(export_from(source), texts, owners(source, texts))


# What transformers 5.27 writes in place of version 4's settings.
TOKENIZER_5 = {
    "backend": "tokenizers",
    "tokenizer_class": "TokenizersBackend",
    "extra_special_tokens": ["<mask>"],
    "added_tokens_decoder": ...,
}
MODERNBERT_5 = {
    "transformers_version": "5.27.1",
    "tie_word_embeddings": True,
    "global_rope_theta": ...,
    "local_rope_theta": ...,
    "global_attn_every_n_layers": ...,
    "layer_types": ["full_attention", "sliding_attention", "full_attention"],
    "rope_parameters": {
        "full_attention": {"rope_theta": 50.0, "rope_type": "default"},
        "sliding_attention": {"rope_theta": 3.0, "rope_type": "default"},
    },
}


def test_modernbert_saved_by_transformers_5(copy_of, checkpoint_of, export_from, texts, tmp_path):
    source = copy_of("modernbert", {"global_rope_theta": 50.0, "local_rope_theta": 3.0})
    expected = owners(source, texts)
    assert np.abs(expected - owners(checkpoint_of("modernbert"), texts)).max() > 0.01
    shutil.rmtree(source)
    source = copy_of("modernbert", MODERNBERT_5, TOKENIZER_5)
    assert_answers(export_from(source), texts, expected)

    base = load_base(str(source), None, tiny.SENTIMENTS)
    for part in (base.model, base.tokenizer):
        part.save_pretrained(tmp_path / "saved-again")
    np.testing.assert_allclose(owners(tmp_path / "saved-again", texts), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "tokenizer"),
    [
        ("distilbert", TOKENIZER_5 | {"extra_special_tokens": [], "truncation_side": "left"}),
        ("xlm-roberta", {"extra_special_tokens": ["<mask>"]}),
    ],
)
def test_others_saved_by_transformers_5(copy_of, checkpoint_of, texts, kind, tokenizer):
    stale = {"output_past": True, "tie_weights_": True, "pooler_fc_size": 768, "_num_labels": 2}
    source = copy_of(kind, stale | {"transformers_version": "5.27.1"}, tokenizer)
    now, before = (load_checkpoint(str(each)) for each in (source, checkpoint_of(kind)))
    assert now.tokenizer(texts)["input_ids"] == before.tokenizer(texts)["input_ids"]
    assert now.spec.truncation_side == tokenizer.get("truncation_side", "right")
    assert now.spec.window_tokens == 512


@pytest.mark.parametrize(
    ("kind", "config", "named"),
    [
        ("modernbert", {"rope_parameters": {"full_attention": {"rope_type": "yarn"}}}, "rope_par"),
        ("modernbert", {"rope_parameters": {"rope_theta": 5.0}}, "rope_parameters"),
        ("modernbert", {"layer_types": ["sliding_attention", "full_attention"] * 2}, "layer_types"),
        ("modernbert", {"transformers_version": "5.40.0", "sliding_window": 4}, "sliding_window"),
        ("bert", {"transformers_version": "5.40.0", "is_causal": True}, "is_causal"),
        ("bert", {"rope_parameters": {"rope_theta": 5.0}}, "rope_parameters"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(copy_of, kind, config, named):
    with pytest.raises(InputError, match=f"sets `{named}.*would ignore"):
        load_checkpoint(str(copy_of(kind, config)))


def test_the_class_stands_in_for_a_missing_model_type(copy_of, tmp_path):
    source = copy_of("bert", {"model_type": ...}).rename(tmp_path / "not-roberta")
    for name in ("tokenizer.json", "tokenizer_config.json"):
        (source / name).unlink()
    assert load_checkpoint(str(source)).model.config.model_type == "bert"


def test_a_note_in_the_settings_of_an_older_checkpoint_is_no_fault(copy_of):
    assert load_checkpoint(str(copy_of("bert", {"trained_by": "team-a"}))).spec.window_tokens == 512


def test_an_export_that_differs_from_the_pipeline_is_refused(
    checkpoint_of, export_from, monkeypatch
):
    export = graphs.export_fp32

    def export_then_change(model, *arguments):
        export(model, *arguments)
        model.classifier.bias.data[0] += 0.1

    monkeypatch.setattr(graphs, "export_fp32", export_then_change)
    with pytest.raises(InputError, match="does not give the probabilities of its transformers"):
        export_from(checkpoint_of("bert"))


def test_a_tokenizer_that_works_outside_its_file_is_refused(
    checkpoint_of, export_from, monkeypatch
):
    kind = transformers.BertTokenizerFast
    call = kind.__call__
    monkeypatch.setattr(
        kind, "__call__", lambda self, text, **options: call(self, text.replace("@", ""), **options)
    )
    with pytest.raises(InputError, match=r"reads '@someone.* differently from its tokenizer\.json"):
        export_from(checkpoint_of("bert"))
