"""Faults whose message is written for the user."""


class ScadError(Exception):
    """The command line prints the message and exits with status 1."""


class InputError(ScadError):
    """A file, checkpoint or setting cannot be used."""


class ArtifactError(ScadError):
    """An artifact is missing, damaged, too new, or not calibrated for this hardware."""


class DeviceError(ScadError):
    """The device that was asked for does not work."""


class ScoringError(ScadError):
    """A text could not be checked, so it has no verdict."""
