"""Asking a language model in `bench`. Its replies are kept as files, so that nothing is paid for twice."""

import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from models_engine.llm.interview import Interview
from models_engine.llm.observer import Interviewer
from models_engine.llm.protocol import Reply, Request
from models_engine.progress import Progress
from studies.library.experiment import Experiment, Predictions
from studies.library.sources import cache_folder
from studies.modelling.language_models import require_server, site_server


def interviews_of(
    experiment: Experiment, parameters: dict[str, Any], seed: int
) -> dict[str, Interview | str]:
    """Return each item's interview, or else the reason why the model abstains."""
    interviewer = Interviewer(
        experiment.find, experiment.contents.materials.pictures.__getitem__, seed=seed, **parameters
    )
    interviews: dict[str, Interview | str] = {}
    for items, showings in experiment.scripts(Interviewer, sees=interviewer.parameters.sees):
        interviews |= zip(items, interviewer.interviews(showings), strict=True)
    return interviews


def count_requests(interviews: Iterable[Interview | str]) -> tuple[int, int]:
    """Return the fewest and the most new requests that the interviews need."""
    asked = [each for each in interviews if isinstance(each, Interview)]
    replies = _stored(asked)
    unfinished = [each for each in asked if _wanted([each], replies)]
    return len(_wanted(unfinished, replies)), len(_hashes(unfinished) - replies.keys())


def ask(interviews: dict[str, Interview | str], progress: Progress) -> Predictions:
    from models_engine.llm.client import send

    asked = {item: each for item, each in interviews.items() if isinstance(each, Interview)}
    replies = _stored(asked.values())

    def keep(request: Request, reply: Reply) -> None:
        scratch = _path(uuid.uuid4().hex).with_suffix(".part")
        scratch.parent.mkdir(parents=True, exist_ok=True)
        scratch.write_text(reply.model_dump_json(), encoding="utf-8")
        scratch.replace(_path(request.hash))
        replies[request.hash] = reply

    # A reply that cannot be read leads to further requests, so this may take several rounds.
    while wanted := _wanted(asked.values(), replies):
        require_server()
        send(site_server(), list(wanted.values()), keep, progress)
    answers = {item: each.answer(replies)[0] for item, each in asked.items()}
    return {item: answer for item, answer in answers.items() if answer is not None}


def _wanted(interviews: Iterable[Interview], replies: dict[str, Reply]) -> dict[str, Request]:
    return {each.hash: each for own in interviews for each in own.used(replies) if each.hash not in replies}


def _hashes(interviews: Iterable[Interview]) -> set[str]:
    return {each.hash for own in interviews for wording in own.wordings for each in wording.requests}


def _stored(interviews: Iterable[Interview]) -> dict[str, Reply]:
    kept = (digest for digest in _hashes(interviews) if _path(digest).is_file())
    return {digest: Reply.model_validate_json(_path(digest).read_bytes()) for digest in kept}


def _path(digest: str) -> Path:
    return cache_folder() / "replies" / f"{digest}.json"
