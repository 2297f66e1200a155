"""Failures that end a command with one clear line and a documented exit code."""


class EtazhError(Exception):
    """The job failed. The message is one line, fit to show to the user."""

    exit_code = 1


class BadInput(EtazhError):
    """A file, flag or setting cannot be used. The message names the cause and the fix."""

    exit_code = 2


class Locked(EtazhError):
    """Another run holds this lane."""

    exit_code = 3


class WorkLeft(EtazhError):
    """The run stopped early or is outside its window; the same command carries on."""

    exit_code = 75
