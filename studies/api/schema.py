"""The shapes of replies, for the OpenAPI schema. Nothing is serialized through them."""

from typing import Any

from drf_spectacular.utils import OpenApiResponse


def _object(optional: Any = (), nullable: Any = False, **properties: Any) -> dict[str, Any]:
    required = [name for name in properties if name not in optional]
    return {
        "type": ["object", "null"] if nullable else "object",
        "properties": properties,
        "required": required,
    }


_TEXT, _COUNT, _FLAG = {"type": "string"}, {"type": "integer", "minimum": 0}, {"type": "boolean"}
_STIMULUS = _object(nullable=True, kind=_TEXT)
_ROUND = _object(nullable=True, number=_COUNT, of=_COUNT)
_HEADING = {
    "position": _COUNT,
    "title": _TEXT,
    "section": _TEXT,
    "media_key": _TEXT,
    "round": _ROUND,
    "has_study_direction": _FLAG,
}
_PAGE = {
    **_HEADING,
    "html_above": _TEXT,
    "html": _TEXT,
    "stimulus": _STIMULUS,
    "plays": _COUNT,
    "playback": {"type": "string", "enum": ["play", "step"]},
    "time_limit_s": {"type": ["number", "null"]},
}
_QUESTION = _object(
    ("name", "follows_the_places"),
    key=_TEXT,
    name=_TEXT,
    follows_the_places=_FLAG,
    prompt=_TEXT,
    html_above=_TEXT,
    required=_FLAG,
    format=_object(kind=_TEXT),
)
_QUIZ = _object(
    nullable=True,
    tries={"type": ["integer", "null"]},
    instructions={"type": "array", "items": _object(**_PAGE)},
    back_to=_COUNT,
)
_ASKED_ON = _object(nullable=True, position=_COUNT, round=_ROUND, stopped=_TEXT)
_LINE = _object(prompt=_TEXT, answer=_TEXT, truth=_TEXT, points=_COUNT, screen=_ASKED_ON)
_FEEDBACK = _object(
    nullable=True, position=_COUNT, lines={"type": "array", "items": _LINE}, most=_COUNT, total=_COUNT
)
_EXIT = _object(nullable=True, url=_TEXT, form={"type": ["object", "null"]})
_END = _object(
    nullable=True, outcome=_TEXT, completion_code=_TEXT, exit=_EXIT, withdrawn=_FLAG, contact=_TEXT
)

TOKEN = OpenApiResponse(
    _object(token={"type": ["string", "null"]}), "Null if `begin` was false and there is no visit."
)
WORDING = OpenApiResponse(_object(name=_TEXT), "A fingerprint of the language and the lab’s own phrases.")
SCREEN = OpenApiResponse(
    _object(
        title=_TEXT,
        pool={"type": "string", "enum": ["real", "preview", "simulated"]},
        steps_done=_COUNT,
        steps_total=_COUNT,
        reveal=_object(nullable=True, **_HEADING, stimulus=_STIMULUS, **{"from": {"type": "number"}}),
        step=_object(
            nullable=True,
            **_PAGE,
            questions={"type": "array", "items": _QUESTION},
            attempt=_COUNT,
            quiz=_QUIZ,
            ahead={"type": "array", "items": _TEXT},
            **{"from": {"type": "number"}},
        ),
        feedback=_FEEDBACK,
        end=_END,
    ),
    "What to show next.",
)
REFUSAL = OpenApiResponse(_object(("end",), code=_TEXT, detail=_TEXT, end=_END), "No answer was stored.")
