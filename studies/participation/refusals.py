from typing import Any


class RefusalError(Exception):
    """A request that stores no answer. The code is for programs, and the message for the participant."""

    def __init__(self, code: str, message: str, end: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.end = end
        """For someone who is turned away: their way back to the platform."""
