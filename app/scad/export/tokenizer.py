"""Loads a checkpoint's tokenizer, and puts it in the one form that serves: `tokenizer.json`."""

import json
from typing import Any

import transformers
from tokenizers import AddedToken, Regex, Tokenizer, models, pre_tokenizers, processors

from scad.errors import InputError
from scad.export.files import Files

_KEPT_SETTINGS = ("model_max_length", "truncation_side", "padding_side", "split_special_tokens")
_FAST_BPE = ("BertweetTokenizer", "PhobertTokenizer")
_WORD_END, _WORD_GOES_ON = "</w>", "@@"
# Python's \S, which unlike Oniguruma's leaves out four separators.
_FAST_BPE_WORD = r"[^\s\x1c-\x1f]+\n?"


def load_tokenizer(files: Files, config: Any) -> Any:
    saved = files.settings("tokenizer_config.json")
    if "auto_map" in saved:
        raise InputError(
            f"the tokenizer of {files.name} has code of its own (`auto_map`), which is never run; "
            "save one that does all its work in tokenizer.json"
        )
    if _is_from_transformers_5(saved) and (path := files.path("tokenizer.json")):
        # Version 4 lacks some of the classes named, and would rebuild others in its own way.
        roles = transformers.PreTrainedTokenizerFast.SPECIAL_TOKENS_ATTRIBUTES
        return transformers.PreTrainedTokenizerFast(
            tokenizer_file=path,
            model_input_names=["input_ids", "attention_mask"],
            **{key: saved[key] for key in _KEPT_SETTINGS if key in saved},
            **{role: saved[role] for role in roles if isinstance(saved.get(role), str)},
        )
    options = files.options
    if isinstance(extra := saved.get("extra_special_tokens"), list):
        options |= {"extra_special_tokens": {}, "additional_special_tokens": extra}
    return transformers.AutoTokenizer.from_pretrained(files.name, config=config, **options)


def serving_form(name: str, tokenizer: Any) -> Tokenizer:
    """It may number more pieces than `tokenizer` has tokens. Those stand for the unknown token."""
    if tokenizer.is_fast:
        content = json.loads(tokenizer.backend_tokenizer.to_str())
        if tokenizer.split_special_tokens:  # the file has no place for this setting
            content["added_tokens"] = [t for t in content["added_tokens"] if not t["special"]]
        return Tokenizer.from_str(json.dumps(content))
    kind = type(tokenizer).__name__
    if kind not in _FAST_BPE:
        raise InputError(
            f"the {kind} of {name} runs only in Python, and serving needs a tokenizer.json; "
            "save a fast tokenizer that gives the same tokens"
        )
    if getattr(tokenizer, "normalization", False):
        raise InputError(
            f"the {kind} of {name} rewrites tweets in Python; set `normalization` to false in "
            "tokenizer_config.json, and normalise texts before they reach the guard"
        )
    return _from_fast_bpe(tokenizer)


def _is_from_transformers_5(saved: dict[str, Any]) -> bool:
    return saved.get("backend") == "tokenizers" or (
        saved.get("tokenizer_class") == "TokenizersBackend"
    )


def _from_fast_bpe(slow: Any) -> Tokenizer:
    """fastBPE marks the pieces inside a word, and tokenizers those that end one."""
    added = {token.content: token for token in slow.added_tokens_decoder.values()}

    def renamed(piece: str) -> str:
        inside = piece.endswith(_WORD_GOES_ON) and piece != _WORD_GOES_ON
        return piece.removesuffix(_WORD_GOES_ON) if inside else piece + _WORD_END

    vocabulary = {
        piece if piece in added else renamed(piece): number
        for piece, number in slow.get_vocab().items()
    }
    merges = [pair for pair in sorted(slow.bpe_ranks, key=slow.bpe_ranks.get) if len(pair) == 2]
    # A merge may use or give a piece that has no number, and it needs one to be merged further.
    unnumbered = {piece for pair in merges for piece in (*pair, "".join(pair))} - vocabulary.keys()
    first = max(vocabulary.values()) + 1
    vocabulary |= {piece: number for number, piece in enumerate(sorted(unnumbered), first)}
    fast = Tokenizer(
        models.BPE(vocabulary, merges, unk_token=slow.unk_token, end_of_word_suffix=_WORD_END)
    )
    fast.pre_tokenizer = pre_tokenizers.Split(Regex(_FAST_BPE_WORD), "removed", invert=True)
    fast.post_processor = processors.RobertaProcessing(
        (slow.sep_token, slow.sep_token_id), (slow.cls_token, slow.cls_token_id), trim_offsets=False
    )
    fast.add_tokens([AddedToken(**token.__getstate__()) for token in added.values()])
    return fast
