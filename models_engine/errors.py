"""The error for bad input, and Pydantic's errors in plain words."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError
from pydantic_core import ErrorDetails


class InputError(ValueError):
    """Bad input. The message is one line that names the cause, and is shown without a traceback."""


class AdvisedError(InputError):
    """Bad input that an option of `compare` would get round. Where there are no options, only `cause` is shown."""

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(f"{cause} {advice}".strip())
        self.cause = cause


@contextmanager
def without_advice() -> Iterator[None]:
    try:
        yield
    except AdvisedError as error:
        raise InputError(error.cause) from error


def sentence(finding: ErrorDetails) -> str:
    """Return one Pydantic validation error as a message that a user can read."""
    if finding["type"] == "string_pattern_mismatch":
        return f"“{str(finding['input'])[:80]}” is not allowed here. Use a to z, digits and _, with a letter first"
    message = finding["msg"].removeprefix("Value error, ")
    message = re.sub(r"^(Input|String|Tuple|List|Value) should", "it must", message)
    return message.replace(" after validation", "")


def describe(error: ValidationError) -> str:
    """Return all the errors of a Pydantic validation as one line, each after the name of its field."""
    findings = []
    for finding in error.errors():
        place = ".".join(str(part) for part in finding["loc"])
        message = sentence(finding)
        findings.append(f"{place}: {message}" if place else message)
    return "; ".join(findings)
