"""What the library knows of a published experiment."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pandas as pd

Files = dict[str, Path | str | bytes]
"""A study folder: by each file's name, its content or the authors' file that it is."""
NO_LICENCE = "None stated"


class QuizQuestion(NamedTuple):
    prompt: str
    right: str
    wrong: tuple[str, ...]

    @property
    def options(self) -> list[str]:
        """The options in alphabetical order, in which a place says nothing of which is right."""
        return sorted((self.right, *self.wrong))


@dataclass(frozen=True)
class Entry:
    summary: str
    citation: str
    repository: str
    """OWNER/REPO/COMMIT, on GitHub."""
    licence: str
    hashes: str
    """A line for each file that is fetched, as `sha256sum` prints them at the top of the repository."""
    megabytes: float
    people: str
    folder: Callable[[Path], Files]
    """The function that makes the study folder, given the top of the repository."""
    title: str
    instructions: str
    """Markdown, which may show the folder's pictures."""
    differences: str
    """How the study that is made differs from the original."""
    tuned_here: tuple[str, ...] = ()
    """The built-in models whose form or defaults were chosen on these people."""
    quiz_tries: int | Literal["unlimited"] = 2

    @property
    def files(self) -> dict[str, str]:
        """The SHA-256 of each file, by its path."""
        lines = (line.split(maxsplit=1) for line in self.hashes.strip().splitlines())
        return {path: digest for digest, path in lines}

    @property
    def authors(self) -> str:
        """The citation up to its year."""
        return self.citation[: self.citation.index(")") + 1]

    @property
    def address(self) -> str:
        owner, repository, commit = self.repository.split("/")
        return f"https://github.com/{owner}/{repository}/tree/{commit}"


def hashes_in(name: str) -> str:
    """Return the text of a list of hashes that lies beside the entries."""
    return (Path(__file__).parent / "entries" / f"{name}.sha256").read_text(encoding="utf-8")


def as_csv(rows: Iterable[Mapping[str, Any]]) -> str:
    # As objects, whole numbers stay whole in a column that some rows lack.
    return pd.DataFrame(list(rows), dtype=object).to_csv(index=False, lineterminator="\n")


def quiz_rows(*questions: QuizQuestion) -> list[dict[str, Any]]:
    """Return the rows of trials.csv for a quiz of one screen."""
    return [
        {
            "trial": "quiz",
            "role": "quiz",
            "question": f"quiz_{number}",
            "prompt": question.prompt,
            "type": "choice",
            "options": "|".join(f"{place} = {words}" for place, words in enumerate(question.options, 1)),
            "truth": question.right,
        }
        for number, question in enumerate(questions, 1)
    ]
