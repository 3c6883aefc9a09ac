class RefusalError(Exception):
    """A request that stores nothing. The code is for programs, and the message for the participant."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
