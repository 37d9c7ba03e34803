"""Body fields that make a classifier's server read other text than the guard did.

Hugging Face's inference toolkit hands `parameters`, and the members of an object under `inputs`,
to the tokenizer. On Vertex AI it reads `instances` in place of `inputs`. text-embeddings-inference
has `truncation_direction` and `prompt_name`. Cutting a text at the model's own limit is harmless,
since that is the window whose label the guard gives.
"""

import functools
import re
import unicodedata
from collections.abc import Collection, Mapping

import regex

from scad.service.problems import Problem, Refusal

PARAMETERS: dict[str, tuple[object, ...] | None] = {
    "top_k": None,
    "function_to_apply": None,
    "return_all_scores": None,
    "batch_size": None,
    "padding": (None, False, True, "longest", "do_not_pad"),
    "truncation": (None, False, True, "longest_first", "only_first", "do_not_truncate"),
}
"""All that may stand in `parameters`, with its harmless values; None stands for any."""

STEERING: dict[str, tuple[object, ...]] = {
    **dict.fromkeys(
        (
            "text_pair",
            "text_target",
            "text_pair_target",
            "max_length",
            "truncation_side",
            "truncate_prompt_tokens",
            "prompt_name",
            "padding_side",
            "pad_to_multiple_of",
        ),
        (None,),
    ),
    **dict.fromkeys(
        ("is_split_into_words", "split_special_tokens", "return_overflowing_tokens"), (False,)
    ),
    **dict.fromkeys(
        ("add_special_tokens", "return_attention_mask", "return_token_type_ids"), (True,)
    ),
    "stride": (0,),
    "truncate": (None, False, True),
    "truncation": (None, False, True, "longest_first", "only_first", "do_not_truncate"),
    "truncation_direction": (None, "Right", "right"),
}
"""What is watched in every object on the way to the texts, with its harmless values."""

_RIVALS = {"inputs": "instances", "instances": "inputs"}
_MARKS = regex.compile(r"\p{M}+")
_SEPARATORS = re.compile(r"[\W_]+")


@functools.lru_cache(2048)
def loosely(key: str) -> str:
    """Parsers variously ignore case, accents and separators, or stop at a NUL."""
    key = key.partition("\0")[0]
    if not key.isascii():
        # Normalising sorts each run of marks in quadratic time, so they go first.
        key = unicodedata.normalize("NFKD", _MARKS.sub("", key))
    return _SEPARATORS.sub("", key.upper().casefold())


_WATCHED = {loosely(name): name for name in (*STEERING, "parameters")}
# Some binders take the key `parameters.max_length` for `max_length` inside `parameters`.
_WATCHED |= {loosely(f"parameters.{name}"): name for name in STEERING}


def check_fields(
    members: Mapping[str, object], text_key: str, prefix: str = "", allowed: Collection[str] = ()
) -> None:
    """`members` stand at the dotted `prefix`, and their `text_key` leads to the texts."""
    rival = None if prefix else _RIVALS.get(text_key)
    for key, value in members.items():
        loose = loosely(key)
        name = rival if loose == rival else _WATCHED.get(loose)
        if name is None or key == text_key or prefix + key in allowed:
            continue
        if name == "parameters":
            check_parameters(value, f"{prefix}{name}.", allowed)
        elif not _is_among(value, STEERING.get(name, ())):
            raise _steers(prefix + name)


def check_parameters(
    members: object, prefix: str = "parameters.", allowed: Collection[str] = ()
) -> None:
    if members is None:
        return
    if not isinstance(members, dict):
        raise Refusal(Problem.INVALID_REQUEST, f"`{prefix[:-1]}` must be an object")
    for key, value in members.items():
        harmless = PARAMETERS.get(key, STEERING.get(key, ()))
        if harmless is None or _is_among(value, harmless) or prefix + key in allowed:
            continue
        if harmless:
            raise _steers(prefix + key)
        raise Refusal(
            Problem.INVALID_REQUEST,
            f"`{prefix[:-1]}` holds a field that could change what the classifier reads; "
            f"those known not to are {', '.join(PARAMETERS)}",
        )


def _is_among(value: object, harmless: tuple[object, ...]) -> bool:
    """1 equals True, but a server may take it for a length."""
    return any(type(value) is type(one) and value == one for one in harmless)


def _steers(field: str) -> Refusal:
    return Refusal(Problem.INVALID_REQUEST, f"`{field}` would change what the classifier reads")
