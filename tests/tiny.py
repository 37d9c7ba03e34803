"""Tiny real classifiers, trained on the example reviews in a second or two."""

import json
import shutil
from collections import Counter
from functools import cache
from pathlib import Path

import torch
import transformers
from click.testing import CliRunner
from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer

from scad.artifact.manifest import MANIFEST_FILE, read_manifest, write_manifest
from scad.cli import main

REVIEWS = Path(__file__).parents[1] / "examples" / "reviews.jsonl"
SENTIMENTS = ("NEGATIVE", "POSITIVE")
DEFAULT_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


@cache
def reviews():
    return [json.loads(line) for line in REVIEWS.read_text(encoding="utf-8").splitlines()]


def write_texts(path, texts):
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return path


def make_checkpoint(folder, kind="bert", labels=SENTIMENTS, steps=150, **settings):
    """A third label, if given, is that of texts that hold a digit."""
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    tokenizer = _tokenizer(folder, kind)
    sizes = (
        {"dim": 32, "hidden_dim": 64, "n_layers": 2, "n_heads": 2}
        if kind == "distilbert"
        else {
            "hidden_size": 32,
            "intermediate_size": 64,
            "num_hidden_layers": 2,
            "num_attention_heads": 2,
        }
    )
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=len(tokenizer),
        max_position_embeddings=514 if kind == "roberta" else 512,
        pad_token_id=tokenizer.pad_token_id,
        id2label=dict(enumerate(labels)),
        **sizes | settings,
    )
    model = transformers.AutoModelForSequenceClassification.from_config(config)
    _train(model, tokenizer, steps)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def _tokenizer(folder, kind):
    texts = [row["text"] for row in reviews()]
    if kind == "roberta":
        pieces = ByteLevelBPETokenizer()
        special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
        pieces.train_from_iterator(texts, 2000, special_tokens=special, show_progress=False)
        return transformers.RobertaTokenizerFast(
            *pieces.save_model(str(folder)), model_max_length=512
        )
    # The WordPiece trainer breaks ties at random, so the vocabulary is counted here.
    splitter = BertWordPieceTokenizer()
    words = Counter(
        word
        for text in texts
        for word, _ in splitter.pre_tokenizer.pre_tokenize_str(splitter.normalize(text))
    )
    letters = sorted(set("".join(words)))
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *("##" + c for c in letters)]
    vocabulary = dict.fromkeys(pieces + [word for word, _ in words.most_common(2500)])
    (folder / "vocab.txt").write_text("\n".join(vocabulary), encoding="utf-8")
    maker = (
        transformers.DistilBertTokenizerFast
        if kind == "distilbert"
        else transformers.BertTokenizerFast
    )
    return maker(str(folder / "vocab.txt"), model_max_length=512)


def _train(model, tokenizer, steps):
    """On the second half of the reviews: the tests take their traffic from the first."""
    torch.set_num_threads(1)
    rows = reviews()[2000:]
    optimizer = torch.optim.AdamW(model.parameters(), 3e-3)
    three = model.config.num_labels == 3
    for _ in range(steps):
        batch = [rows[index] for index in torch.randint(len(rows), (32,))]
        texts = [row["text"] for row in batch]
        labels = [2 if three and any(map(str.isdigit, r["text"])) else r["label"] for r in batch]
        inputs = tokenizer(texts, padding=True, truncation=True, max_length=40, return_tensors="pt")
        optimizer.zero_grad()
        model(**inputs, labels=torch.tensor(labels)).loss.backward()
        optimizer.step()


def scad(*arguments):
    """Runs the command line in this process."""
    return CliRunner().invoke(
        main, [str(argument) for argument in arguments], catch_exceptions=False
    )


def rejected_share(guard, texts):
    return sum(verdict.reject for verdict in guard.score(texts)) / len(texts)


def reseal(source, folder, change_files=lambda folder: None, **changes):
    """A copy of an artifact with other files or manifest fields, and checksums to match."""
    manifest = read_manifest(source)
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns(MANIFEST_FILE))
    change_files(folder)
    write_manifest(folder, manifest.model_copy(update=changes))
    return folder
