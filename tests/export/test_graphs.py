import shutil

import numpy as np
import onnx
import pytest
import torch
import transformers
from onnx import numpy_helper

from scad.classifier import session
from scad.classifier.session import Session
from scad.export import fidelity
from scad.export.graphs import state_layers
from scad.export.pooled import tap_pooled
from tests import tiny
from tests.export.kernels import product_without_vnni

SPECIAL = [
    "good [SEP] bad [PAD] [PAD] awful [MASK]",
    "fine </s> dull <pad> <pad> <s> <mask> poor",
    "",
]
TOLERANCES = {"fp32": 1e-4, "fp16": 0.02, "int8": 0.1}
KINDS = ["bert", "roberta", "distilbert", "electra", "mpnet"]


def assert_agrees_with_pytorch(made, texts):
    model = transformers.AutoModelForSequenceClassification.from_pretrained(made.source)
    batch = [windows[0].ids for windows in made.classifier("fp32").split(texts)]
    with torch.no_grad(), tap_pooled(model) as pooled:
        outs = [model(torch.tensor(ids[None]), output_hidden_states=True) for ids in batch]
    layers = state_layers(model.config.num_hidden_layers)
    expected = (
        torch.cat([out.logits for out in outs]),
        torch.cat([out.hidden_states[-1][:, 0] for out in outs]),
        torch.cat(pooled),
        torch.cat([torch.cat([out.hidden_states[i][0] for i in layers], -1) for out in outs]),
    )
    for graph in made.export.graphs:
        found = Session(made.folder, made.spec, graph, "cpu", 1).run(batch, states=True)
        for mine, theirs in zip(found, expected, strict=True):
            np.testing.assert_allclose(mine, theirs, atol=TOLERANCES[graph], err_msg=graph)


@pytest.mark.parametrize("kind", [*KINDS, "deberta-v2"])
def test_outputs_agree_with_pytorch(exported, demo_texts, kind):
    texts = [*demo_texts[500:505], *SPECIAL, " ".join(demo_texts[:60])]
    assert_agrees_with_pytorch(exported(kind), texts)


def test_the_tanh_form_of_gelu_gets_the_fast_graphs(export_from, demo_texts, tmp_path):
    made = export_from(tiny.make_checkpoint(tmp_path, steps=40, hidden_act="gelu_new"))
    assert made.export.graphs == ("int8", "fp32", "fp16")
    assert_agrees_with_pytorch(made, demo_texts[500:505])


@pytest.mark.parametrize("graph", TOLERANCES)
def test_the_graph_projects_the_states(exported, demo_texts, graph):
    made = exported("bert")
    batch = [windows[0].ids for windows in made.classifier(graph).split(demo_texts[:9])]
    running = Session(made.folder, made.spec, graph, "cpu", 1)
    states = running.run(batch, states=True)[-1]
    for columns in (48, 3):
        projection = np.random.default_rng(0).normal(size=(states.shape[1], columns))
        found = running.run(batch, projection)[-1]
        assert found.dtype == np.float32
        np.testing.assert_allclose(
            found, states @ projection, atol=0.03 if graph == "fp16" else 1e-4
        )


@pytest.mark.parametrize("graph", ["int8", "fp32"])
def test_a_graph_with_no_projection_input_gives_the_same(
    exported, demo_texts, tmp_path, monkeypatch, graph
):
    made, opened, real = exported("bert"), [], session._open
    folder = shutil.copytree(made.folder, tmp_path / "format-3")
    model = onnx.load(folder / f"{graph}.onnx")
    gone = {"projection"}
    for node in list(model.graph.node):
        if gone & set(node.input):
            gone |= set(node.output)
            model.graph.node.remove(node)
    for values in (model.graph.input, model.graph.output):
        values.remove(next(each for each in values if each.name in gone))
    onnx.save(model, folder / f"{graph}.onnx")
    monkeypatch.setattr(session, "has_vnni", lambda: False)
    monkeypatch.setattr(session, "_open", lambda *given: opened.append(given[1]) or real(*given))
    old, new = (Session(each, made.spec, graph, "cpu", 1) for each in (folder, made.folder))

    batch = [windows[0].ids for windows in made.classifier(graph).split(demo_texts[:9])]
    projection = np.random.default_rng(0).normal(size=(32, 5)).astype(np.float32)
    for before, now in zip(old.run(batch, projection), new.run(batch, projection), strict=True):
        np.testing.assert_allclose(before, now, atol=1e-4)
    if graph == "int8":  # only the older graph needs the slow kernels
        assert opened[1].get_session_config_entry("session.x64quantprecision") == "1"
        with pytest.raises(RuntimeError):
            opened[2].get_session_config_entry("session.x64quantprecision")


def test_no_product_of_the_int8_graph_saturates_without_vnni(exported):
    graph = onnx.load(exported("bert").folder / "int8.onnx").graph
    constants = {each.name: each for each in graph.initializer}
    weights = [constants[node.input[1]] for node in graph.node if "Integer" in node.op_type]
    assert len(weights) == 12
    for weight in map(numpy_helper.to_array, weights):
        largest = np.full((1, len(weight)), 255)
        np.testing.assert_array_equal(product_without_vnni(largest, weight), largest @ weight)


@pytest.mark.parametrize("graph", TOLERANCES)
@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_texts_around_the_window_length_are_read_whole(exported, kind, graph):
    classifier = exported(kind).classifier(graph)
    split = classifier.split([" the" * (tokens - 2) for tokens in range(511, 516)])
    assert [len(windows[0]) for windows in split] == [511, 512, 512, 512, 512]
    assert [len(windows) for windows in split] == [1, 1, 2, 2, 2]
    assert np.isfinite(classifier.run([w for windows in split for w in windows]).logits).all()


@pytest.mark.parametrize("kind", KINDS)
def test_int8_outputs_do_not_depend_on_the_batch(exported, demo_texts, kind):
    classifier = exported(kind).classifier("int8", threads=2)
    texts = [*demo_texts[:80], "", " ".join(demo_texts[:40])]
    together, alone = classifier.encode(texts), [classifier.encode([text]) for text in texts]
    np.testing.assert_array_equal(together.features, [each.features[0] for each in alone])
    np.testing.assert_array_equal(together.logits, [each.logits[0] for each in alone])


def test_unfaithful_graphs_are_dropped_with_the_reason(export_from, checkpoint_of, monkeypatch):
    monkeypatch.setattr(fidelity, "_MOST_FEATURE_ERROR", 1e-7)
    made = export_from(checkpoint_of("bert"))
    assert made.export.graphs == ("fp32",)
    assert [path.name for path in made.folder.glob("*.onnx")] == ["fp32.onnx"]
    assert all("unfaithful" in made.export.missing[graph] for graph in ("int8", "fp16"))
    assert made.export.fidelity["fp16"].texts == 60  # a doubt takes all the texts that there are


def test_state_layers_leave_out_the_last():
    assert [state_layers(depth) for depth in (1, 2, 6, 12)] == [[0], [1], [1, 3, 5], [2, 6, 10]]
