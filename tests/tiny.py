"""Tiny real classifiers, trained on the example reviews in a second or two."""

import io
import json
import shutil
from collections import Counter
from functools import cache
from pathlib import Path

import sentencepiece
import torch
import transformers
from click.testing import CliRunner
from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer, Tokenizer
from tokenizers.models import BPE
from tokenizers.pre_tokenizers import WhitespaceSplit
from tokenizers.trainers import BpeTrainer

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
    """`kind` is a model type, or "bertweet". Its tokenizer is of the sort that real ones have.

    That is byte-level BPE for "roberta", SentencePiece for "xlm-roberta", and WordPiece for "bert".
    A third label, if given, is that of texts that hold a digit.
    """
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    tokenizer = _TOKENIZERS.get(kind, _word_pieces)(folder, kind)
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
        "roberta" if kind == "bertweet" else kind,
        pad_token_id=tokenizer.pad_token_id,
        id2label=dict(enumerate(labels)),
        **{"vocab_size": len(tokenizer), "max_position_embeddings": 512}
        | sizes
        | _SETTINGS.get(kind, {})
        | settings,
    )
    model = transformers.AutoModelForSequenceClassification.from_config(config)
    _train(model, tokenizer, steps)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def _texts():
    return [row["text"] for row in reviews()]


def _byte_pairs(folder, kind):
    pieces = ByteLevelBPETokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    pieces.train_from_iterator(_texts(), 2000, special_tokens=special, show_progress=False)
    files = pieces.save_model(str(folder))
    window = 8192 if kind == "modernbert" else 512
    return transformers.RobertaTokenizerFast(*files, model_max_length=window)


@cache
def _unigrams():
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(_texts()),
        model_writer=model,
        vocab_size=2000,
        num_threads=1,
        minloglevel=2,
    )
    return model.getvalue()


def _sentence_pieces(folder, kind):
    maker = {
        "xlm-roberta": transformers.XLMRobertaTokenizerFast,
        "camembert": transformers.CamembertTokenizerFast,
        "deberta-v2": transformers.DebertaV2TokenizerFast,
        "albert": transformers.AlbertTokenizerFast,
    }[kind]
    path = folder / maker.vocab_files_names["vocab_file"]
    path.write_bytes(_unigrams())
    return maker(str(path), model_max_length=512)


def _fast_bpe(folder, kind):
    """As in the real one, the vocabulary lacks some of the pieces that merging gives."""
    pieces = Tokenizer(BPE())
    pieces.pre_tokenizer = WhitespaceSplit()
    trainer = BpeTrainer(vocab_size=2000, end_of_word_suffix="</w>", show_progress=False)
    pieces.train_from_iterator(_texts(), trainer)
    merges = json.loads(pieces.to_str())["model"]["merges"]
    used = Counter(piece for each in pieces.encode_batch(_texts()) for piece in each.tokens)
    names = [
        p.removesuffix("</w>") if p.endswith("</w>") else f"{p}@@" for p in used if used[p] > 15
    ]
    (folder / "bpe.codes").write_text("".join(f"{a} {b} 1\n" for a, b in merges), encoding="utf-8")
    (folder / "vocab.txt").write_text("".join(f"{name} 1\n" for name in names), encoding="utf-8")
    return transformers.BertweetTokenizer(str(folder / "vocab.txt"), str(folder / "bpe.codes"))


def _word_pieces(folder, kind):
    # The WordPiece trainer breaks ties at random, so the vocabulary is counted here.
    splitter = BertWordPieceTokenizer()
    words = Counter(
        word
        for text in _texts()
        for word, _ in splitter.pre_tokenizer.pre_tokenize_str(splitter.normalize(text))
    )
    letters = sorted(set("".join(words)))
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *("##" + c for c in letters)]
    if kind == "mpnet":
        pieces = ["<s>", "<pad>", "</s>", "<mask>", *pieces]
    vocabulary = dict.fromkeys(pieces + [word for word, _ in words.most_common(2500)])
    (folder / "vocab.txt").write_text("\n".join(vocabulary), encoding="utf-8")
    maker = {
        "distilbert": transformers.DistilBertTokenizerFast,
        "mpnet": transformers.MPNetTokenizerFast,
    }.get(kind, transformers.BertTokenizerFast)
    return maker(str(folder / "vocab.txt"), model_max_length=512)


_TOKENIZERS = (
    dict.fromkeys(["roberta", "modernbert", "deberta"], _byte_pairs)
    | dict.fromkeys(["xlm-roberta", "camembert", "deberta-v2", "albert"], _sentence_pieces)
    | {"bertweet": _fast_bpe}
)
_RELATIVE = {
    "relative_attention": True,
    "pos_att_type": ["p2c", "c2p"],
    "position_biased_input": False,
    "pooler_hidden_size": 32,
}
_SETTINGS = {
    kind: {"max_position_embeddings": 514}
    for kind in ("roberta", "xlm-roberta", "camembert", "mpnet")
} | {
    "bertweet": {"max_position_embeddings": 130},
    "electra": {"embedding_size": 16},
    "albert": {"embedding_size": 32},
    "deberta": _RELATIVE,
    "deberta-v2": _RELATIVE | {"position_buckets": 64, "norm_rel_ebd": "layer_norm"},
    "modernbert": {
        "max_position_embeddings": 8192,
        "num_hidden_layers": 3,
        "global_attn_every_n_layers": 2,
        "local_attention": 16,
        "classifier_pooling": "mean",
    },
}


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
