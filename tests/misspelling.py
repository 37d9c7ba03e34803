import re


def misspelt(text):
    """Swaps the second and third letters of each longer word."""
    return re.sub(r"\b([a-z])([a-z])([a-z])(?=[a-z]{2})", r"\1\3\2", text)
