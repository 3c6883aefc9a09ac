"""A lab's own web page as a stimulus. People answer in it, and it runs in a sandbox."""

import posixpath
from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import Field, JsonValue, model_validator

from models_engine.media.video.clip import Digest
from models_engine.questions import Stimulus
from models_engine.questions.trial import CannotBeShownError, PictureAccess, PromptParts

MAX_PAGE_FILES = 1000
SCRIPT_NAME = "onlooker.js"
SECONDS_IN_A_PAGE = 20


class OwnPage(Stimulus):
    kind: Literal["page"] = "page"
    entry: str
    """The path of the HTML file, from the top of the study's folder."""
    files: dict[str, Digest] = Field(max_length=MAX_PAGE_FILES)
    """All that the page can load, by path. It includes the entry."""
    parameters: JsonValue = None

    noun = "page"
    can_be_revealed = False
    gives_answers = True

    @model_validator(mode="after")
    def _has_its_entry(self) -> Self:
        if self.entry not in self.files:
            raise ValueError("the page is not among its files")
        return self

    @property
    def address(self) -> str:
        """The entry's folder, under which it is served. The file's own name could give an answer away."""
        return posixpath.join(posixpath.dirname(self.entry), "")

    def file_at(self, address: str) -> str | None:
        """Return the path of the file that the page gets for an address. Letter case does not matter."""
        if address == self.address:
            return self.entry
        alike: Sequence[str] = [path for path in self.files if path.casefold() == address.casefold()]
        return address if address in alike else next(iter(alike), None)

    def media(self) -> set[tuple[str, str]]:
        return {("files", digest) for digest in self.files.values()}

    def viewing_s(self, reveal: bool) -> float:
        return SECONDS_IN_A_PAGE

    def for_prompt(self, access: PictureAccess) -> PromptParts:
        raise CannotBeShownError("a page of the lab’s own, which has no description for models")

    def for_player(self) -> dict[str, Any]:
        return {"kind": self.kind, "address": self.address}
