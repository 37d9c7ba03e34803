"""Names and defaults that the command line shows without loading any model."""

PUBLISHED = ("deepwordbug", "textbugger", "textfooler", "bert-attack")
RECIPES = (*PUBLISHED, "lookalike", "invisible")
FAR_BOUNDARY = 0.9
