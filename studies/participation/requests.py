"""What a participant's browser may send."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from models_engine.questions.formats.text import MAX_TEXT_LENGTH
from studies.document import MAX_TRIES


class RefusalError(Exception):
    """A request that stores no answer. The code is for programs, and the message for the participant."""

    def __init__(self, code: str, message: str, end: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.end = end
        """The last screen, with the way back to the platform, for someone who is turned away."""


MAX_COUNT = 2**31 - 1
MAX_ANSWERS = 500


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("text cannot hold a null character")
    return text


Count = Annotated[int, Field(ge=0, le=MAX_COUNT)]
Storable = AfterValidator(_storable)


class Request(BaseModel):
    """A request's body. Unknown keys are ignored, so that a page which was loaded before an upgrade still works."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)


class Arrival(Request):
    entry_key: str = Field(min_length=16, max_length=200)
    entry_pass: str = Field("", max_length=200)
    parameters: dict[str, Annotated[str, Field(max_length=2000), Storable]] = Field(
        {}, max_length=100, description="The query of the link that the person came by."
    )
    screen_width: Count | None = None
    screen_height: Count | None = None
    automated: bool = False
    begin: bool = Field(True, description="False only asks whether they could, and takes no place.")


class Answer(Request):
    value: Annotated[str, Field(max_length=MAX_TEXT_LENGTH), Storable]
    rt_ms: Count | None = None


class Submission(Request):
    answers: tuple[Answer, ...] = Field(max_length=MAX_ANSWERS)
    attempt: int = Field(1, ge=1, le=MAX_TRIES)
    submit_ms: Count | None = None
    replays: Count = 0
    focus_lost: Count = 0
    stalls: Count = 0
    pastes: Count = 0
    translated: bool = Field(False, description="Whether the browser changed the screen's words.")
    cut_short: Literal["", "timed_out", "page_failed"] = Field(
        "", description="Why required questions may be unanswered: the step's time limit, or its own page."
    )


class BrowserEvent(Request):
    kind: Literal[
        "resumed",
        "reconnected",
        "reduced_motion",
        "autoplay_refused",
        "video_failed",
        "picture_failed",
        "page_failed",
        "page_unanswered",
    ]
    detail: Annotated[str, Field(max_length=300), Storable] = ""
