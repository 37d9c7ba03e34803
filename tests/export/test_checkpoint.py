import pytest
import transformers

from scad.errors import InputError
from scad.export.checkpoint import load_checkpoint
from tests import tiny


def test_a_checkpoint_with_no_head_is_refused(tiny_checkpoint, tmp_path):
    transformers.AutoModel.from_pretrained(tiny_checkpoint).save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(tiny_checkpoint).save_pretrained(tmp_path)
    with pytest.raises(InputError, match=r"no trained classification head.*classifier\.bias"):
        load_checkpoint(str(tmp_path))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"labels": ("score",)}, "regression head"),
        ({"problem_type": "regression"}, "regression head"),
        ({"problem_type": "multi_label_classification"}, "multi-label head"),
        ({"is_decoder": True}, "only encoders"),
    ],
)
def test_other_heads_are_refused_by_name(tmp_path, settings, cause):
    with pytest.raises(InputError, match=cause):
        load_checkpoint(str(tiny.make_checkpoint(tmp_path, steps=0, **settings)))


def test_a_folder_that_is_no_checkpoint_is_named(tmp_path):
    with pytest.raises(InputError, match=f"cannot load the model {tmp_path}"):
        load_checkpoint(str(tmp_path))
