"""The one error that is the user's to fix."""

from pydantic import ValidationError


class InputError(ValueError):
    """Bad input. The message is one line that names the cause, and is shown without a traceback."""


def describe(error: ValidationError) -> str:
    """Pydantic's findings as one line."""
    findings = []
    for finding in error.errors():
        place = ".".join(str(part) for part in finding["loc"])
        message = finding["msg"].removeprefix("Value error, ")
        findings.append(f"{place}: {message}" if place else message)
    return "; ".join(findings)
