"""Keeps a spreadsheet from running a CSV cell as a formula."""

import re

_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?")
_FORMULA = re.compile(
    r"^(?=[\t\r\n]|[\s\0\ufeff]*[-=+@－＝＋＠])"
    # Where semicolons separate, Excel ignores the quotes around a comma's cell and splits it.
    r'|(?<=[;\t\r\n])(?=[ "]{0,40}(=|[-+@][^\s;]{1,40}[(|]))'
)


def inert(text: str) -> str:
    """`text` with an apostrophe before whatever could start a formula. Numbers stay numbers."""
    return text if _NUMBER.fullmatch(text) else _FORMULA.sub("'", text)
