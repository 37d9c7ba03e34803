"""Names and defaults that the command line shows without loading any model."""

GUARD = "guard"
ONE_PASS = ("scad", "scad-likelihood", "confidence", "mle", "rde", "kde")
MANY_PASSES = ("fgws", "wdr", "addmu", "uapad")
BASELINES = (*ONE_PASS, *MANY_PASSES)
DEFAULT_BASELINES = (*ONE_PASS, "fgws")

MODES = ("enforce", "repair")
RATES = (0.001, 0.005, 0.01, 0.02, 0.05)
