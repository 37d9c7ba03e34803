import numpy as np
import pytest
import torch
import transformers

from scad.classifier.model import Classifier
from scad.export import graphs
from scad.export.checkpoint import load_checkpoint
from scad.export.graphs import export_graphs, state_layers
from tests import tiny

SPECIAL = [
    "good [SEP] bad [PAD] [PAD] awful [MASK]",
    "fine </s> dull <pad> <pad> <s> <mask> poor",
    "",
]
POOLERS = {
    "bert": ("bert.pooler.dense", torch.tanh),
    "roberta": ("classifier.dense", torch.tanh),
    "distilbert": ("pre_classifier", torch.relu),
    "electra": ("classifier.dense", torch.nn.functional.gelu),
}


@pytest.fixture(scope="module", params=["bert", "roberta", "distilbert"])
def exported(request, tmp_path_factory, demo_texts):
    source = tiny.make_checkpoint(tmp_path_factory.mktemp(request.param), request.param, steps=60)
    checkpoint, folder = load_checkpoint(str(source)), tmp_path_factory.mktemp("graphs")
    kept, _ = export_graphs(checkpoint, demo_texts[:300], folder, 1)
    assert kept == ("int8", "fp32", "fp16")
    return source, {graph: Classifier(folder, checkpoint.spec, graph, "cpu", 2) for graph in kept}


def torch_outputs(source, text):
    model = transformers.AutoModelForSequenceClassification.from_pretrained(source)
    inputs = transformers.AutoTokenizer.from_pretrained(source)(
        text, truncation=True, return_tensors="pt"
    )
    with torch.no_grad():
        out = model(**inputs, output_hidden_states=True)
        feature = out.hidden_states[-1][0, 0]
        dense, activation = POOLERS[model.config.model_type]
        pooled = activation(model.get_submodule(dense)(feature))
    return out.logits[0], feature, pooled, out.hidden_states[1][0]


@pytest.mark.parametrize(("graph", "tolerance"), [("fp32", 1e-4), ("fp16", 0.02), ("int8", 0.08)])
def test_outputs_agree_with_pytorch(exported, demo_texts, graph, tolerance):
    source, classifiers = exported
    texts = [*demo_texts[500:505], *SPECIAL, " ".join(demo_texts[:60])]
    found = classifiers[graph].encode(texts, states=True)
    outputs = found.logits, found.features, found.pooled, found.states
    for text, *ours in zip(texts, *outputs, strict=True):
        for mine, theirs in zip(ours, torch_outputs(source, text), strict=True):
            np.testing.assert_allclose(mine, theirs, atol=tolerance)


@pytest.mark.parametrize("graph", ["int8", "fp32"])
def test_texts_around_the_window_length_are_read_whole(exported, graph):
    classifier = exported[1][graph]
    split = classifier.split([" the" * (tokens - 2) for tokens in range(511, 516)])
    assert [len(windows[0]) for windows in split] == [511, 512, 512, 512, 512]
    assert [len(windows) for windows in split] == [1, 1, 2, 2, 2]
    assert np.isfinite(classifier.run([w for windows in split for w in windows]).logits).all()


def test_int8_outputs_do_not_depend_on_the_batch(exported, demo_texts):
    classifier = exported[1]["int8"]
    texts = [*demo_texts[:80], "", " ".join(demo_texts[:40])]
    alone = np.concatenate([classifier.encode([text]).features for text in texts])
    np.testing.assert_array_equal(classifier.encode(texts).features, alone)


def test_another_architecture_serves_on_the_stock_graph(tmp_path, fit_tiny, demo_texts):
    source = tiny.make_checkpoint(tmp_path / "electra", "electra", steps=20, embedding_size=16)
    guard = fit_tiny(demo_texts[:120], model=str(source))
    assert guard.classifier.graph == "fp32"
    logits, _, pooled, _ = torch_outputs(source, "a dull film")
    verdict = guard.score(["a dull film"])[0]
    np.testing.assert_allclose(verdict.probabilities, logits.softmax(0), atol=1e-5)
    np.testing.assert_allclose(
        guard.classifier.encode(["a dull film"]).pooled[0], pooled, atol=1e-5
    )


def test_an_unfaithful_int8_graph_is_dropped(fit_tiny, demo_texts, monkeypatch):
    monkeypatch.setattr(graphs, "_MOST_FEATURE_ERROR", 1e-6)
    guard = fit_tiny(demo_texts[:120])
    assert guard.classifier.graph == "fp32"
    assert not (guard.artifact.folder / "int8.onnx").exists()
    assert "dropped as unfaithful" in tiny.scad("inspect", guard.artifact.folder).stdout


def test_state_layers_leave_out_the_last():
    assert [state_layers(depth) for depth in (1, 2, 6, 12)] == [[0], [1], [1, 3, 5], [2, 6, 10]]
