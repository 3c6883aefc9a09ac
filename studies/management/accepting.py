"""How a command has a language model's requests accepted: by --requests, or by a question at the terminal."""

import sys
from argparse import ArgumentParser

from rich.console import Console
from rich.prompt import Confirm


def add_requests(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--requests", type=int, metavar="N", help="accept up to N requests to a language model"
    )


def accepted_requests(given: int | None, offered: int) -> int:
    """Return the number that --requests gave. Without it, return the offered number if the user agrees, or 0."""
    if given is not None:
        return given
    is_asked = offered > 0 and sys.stdin.isatty()
    question = f"Accept up to {offered:,} requests?"
    return offered if is_asked and Confirm.ask(question, console=Console(stderr=True)) else 0
