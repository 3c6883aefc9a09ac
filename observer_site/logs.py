"""What goes into the log."""

import logging
import re


def is_worth_logging(record: logging.LogRecord) -> bool:
    """Keep the web server's warnings, and the death of a process, which it logs as mere information."""
    return record.levelno >= logging.WARNING or "died" in record.getMessage()


class WithoutSecrets(logging.Formatter):
    """Leaves out media keys, which open a participant's video, and the rows that PostgreSQL's errors quote."""

    def format(self, record: logging.LogRecord) -> str:
        line = re.sub(r"(?<=/api/v1/media/)[^/\s]+", "KEY", super().format(record))
        return re.sub(r"(?m)^(DETAIL|LINE \d+):.*$", r"\1: (left out)", line)
