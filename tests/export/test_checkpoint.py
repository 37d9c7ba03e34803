import json

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from scad.errors import InputError
from scad.export.checkpoint import load_checkpoint

POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 267832558\n"
TOKENIZER_FILES = [
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "vocab.txt",
]


def refusal(folder):
    with pytest.raises(InputError) as caught:
        load_checkpoint(str(folder))
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_a_checkpoint_with_no_head_is_refused(copy_of):
    folder = copy_of("bert")
    transformers.AutoModel.from_pretrained(folder).save_pretrained(folder)
    assert "no trained classification head: its checkpoint lacks classifier.bias" in refusal(folder)


@pytest.mark.parametrize(
    ("config", "cause", "remedy"),
    [
        ({"id2label": {0: "score"}}, "regression head", "scad finetune"),
        ({"problem_type": "regression"}, "regression head", "scad finetune"),
        ({"problem_type": "multi_label_classification"}, "multi-label head", "scad finetune"),
        ({"function_to_apply": "sigmoid"}, "sigmoid", "delete that setting"),
        ({"is_decoder": True}, "only encoders", "docs/models.md"),
        ({"model_type": "gpt2"}, "only encoders", "docs/models.md"),
        ({"model_type": "bart", "is_encoder_decoder": True}, "only encoders", "docs/models.md"),
        ({"model_type": "xlnet", "max_position_embeddings": ...}, "xlnet", "docs/models.md"),
        ({"model_type": "longformer"}, "longformer", "docs/models.md"),
        ({"model_type": "funnel", "num_hidden_layers": ...}, "funnel", "docs/models.md"),
        ({"model_type": "newbert"}, "newbert", "docs/models.md"),
        ({"id2label": {1: "bad", 2: "good"}}, "the keys [1, 2]", "from 0 to 1"),
        ({"auto_map": {"AutoModel": "own.Model"}}, "code of its own", "trust_remote_code"),
        ({"quantization_config": {"load_in_8bit": True}}, "quantized", "before that step"),
        ({"vocab_size": 100}, "only 100 embeddings", "resize_token_embeddings"),
        ({"hidden_size": 8192, "num_hidden_layers": 4}, "parameters", "smaller model"),
    ],
)
def test_what_the_settings_show_is_refused_before_the_weights_are_read(
    copy_of, config, cause, remedy
):
    folder = copy_of("bert", config)
    (folder / "model.safetensors").unlink()
    assert cause in (said := refusal(folder))
    assert remedy in said


@pytest.mark.parametrize(
    ("deleted", "written", "expected"),
    [
        ([], {"model.safetensors": POINTER}, "model.safetensors is only a Git LFS pointer; run"),
        (["model.safetensors"], {"pytorch_model.bin": POINTER}, "git lfs pull"),
        ([], {"tokenizer.json": POINTER}, "tokenizer.json is only a Git LFS pointer"),
        (TOKENIZER_FILES, {}, "no tokenizer files; write them"),
        (["tokenizer.json", "vocab.txt"], {}, "no tokenizer files"),
        (["model.safetensors"], {"onnx/model.onnx": ""}, "ONNX weights only"),
        (["model.safetensors"], {"tf_model.h5": ""}, "TensorFlow weights only"),
        (["model.safetensors"], {}, "no model.safetensors"),
        ([], {"model.safetensors": "cut"}, "its weights cannot be read"),
        (["config.json"], {"adapter_config.json": "{}"}, "merge_and_unload"),
        (["config.json"], {"checkpoint-500/config.json": "{}"}, "checkpoint-500"),
        (["config.json"], {}, "no config.json"),
        ([], {"config.json": "{"}, "its configuration cannot be read"),
    ],
)
def test_a_fault_in_the_files_is_named(copy_of, deleted, written, expected):
    folder = copy_of("bert")
    for name in deleted:
        (folder / name).unlink()
    for name, content in written.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content)
    assert expected in refusal(folder)


def test_a_path_that_is_no_folder_is_named(checkpoint_of):
    assert "there is no such folder" in refusal(checkpoint_of("bert") / "typo")
    assert "give the folder" in refusal(checkpoint_of("bert") / "model.safetensors")


def test_more_labels_than_the_head_has_are_refused(copy_of):
    folder = copy_of("bert", {"id2label": dict(enumerate("abc"))})
    assert "the weight classifier." in refusal(folder)


def test_weights_of_another_head_are_refused_and_those_of_pretraining_are_not(copy_of):
    folder = copy_of("bert")
    path, weights = folder / "model.safetensors", load_file(folder / "model.safetensors")
    weights = {name: tensor.clone() for name, tensor in weights.items()}
    save_file(weights | {"cls.predictions.bias": torch.zeros(3)}, path, {"format": "pt"})
    load_checkpoint(str(folder))
    save_file(weights | {"attention_pool.weight": torch.zeros(3)}, path, {"format": "pt"})
    assert "would ignore (attention_pool.weight)" in refusal(folder)


def test_a_window_too_long_for_memory_is_refused_until_the_tokenizer_cuts_it(copy_of):
    folder = copy_of("bert", {"max_position_embeddings": 8192}, {"model_max_length": 8192})
    config = transformers.AutoConfig.from_pretrained(folder)
    transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
    assert "8,192 tokens at once, and the limit is 2,048; lower `model_max" in refusal(folder)
    path = folder / "tokenizer_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"model_max_length": 2048}))
    assert load_checkpoint(str(folder)).spec.window_tokens == 2048


def test_a_tokenizer_that_rewrites_in_python_is_refused(copy_of):
    assert "`normalization` to false" in refusal(copy_of("bertweet", (), {"normalization": True}))
