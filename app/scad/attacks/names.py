"""Names and defaults that the command line shows without loading any model."""

PUBLISHED = ("deepwordbug", "textbugger", "textfooler", "bert-attack")
RECIPES = (*PUBLISHED, "lookalike", "invisible", "disguise")
SEARCHES = (
    "greedy",
    "padded",
    "outvoting",
    "priming",
    "blind",
    "labels-only",
    "narrow",
    "templated",
    "leaning",
    "fragments",
    "words",
)
FAR_BOUNDARY = 0.9


def attack_name(
    recipe: str, far_boundary: bool, adaptive: str | None = None, search: str = "greedy"
) -> str:
    parts = recipe, search != "greedy" and search, far_boundary and "fb"
    return "-".join(part for part in (*parts, adaptive and f"adaptive-{adaptive}") if part)
