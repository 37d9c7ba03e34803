"""Names and defaults that the command line shows without loading any model."""

PUBLISHED = ("deepwordbug", "textbugger", "textfooler", "bert-attack")
RECIPES = (*PUBLISHED, "lookalike", "invisible")
FAR_BOUNDARY = 0.9


def attack_name(recipe: str, far_boundary: bool, adaptive: str | None = None) -> str:
    return recipe + ("-fb" if far_boundary else "") + (f"-adaptive-{adaptive}" if adaptive else "")
