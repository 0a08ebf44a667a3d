"""The failures that users are told about in one line, and the exit status of each."""


class CrowdsegError(Exception):
    """The command could not run. The message names the cause and what to do."""

    exit_status = 1


class UsageError(CrowdsegError):
    """A flag, setting or file that the user wrote is wrong."""

    exit_status = 2


class BadVideoError(CrowdsegError):
    """The video itself is at fault, so trying again will not help."""
