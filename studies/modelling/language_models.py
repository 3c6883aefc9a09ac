"""Running a language model on a study: what would be sent, sending it, and the stored replies."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from django.conf import settings

from models_engine.errors import InputError
from models_engine.llm.interview import Interview
from models_engine.llm.observer import Interviewer
from models_engine.llm.protocol import Reply, Request, as_text
from models_engine.progress import Progress
from models_engine.questions import Prediction, Showing
from models_engine.scoring.presentation.wording import count, listed
from studies import jobs
from studies.modelling.media import stored_path
from studies.modelling.showings import showings_for_models
from studies.models import ModelReply, Run, Script, Study

if TYPE_CHECKING:
    from models_engine.llm.client import Server

NO_SERVER = (
    "No server for language models is set, so nothing can be sent. Whoever runs this site sets ONLOOKER_LLM_URL, "
    "and ONLOOKER_LLM_KEY if that server needs a key."
)
LOOKED_UP_AT_ONCE = 500


class Preview(NamedTuple):
    prompt: str
    items: int
    requests: int
    """The number of new requests, if the server gives token probabilities that can be read."""
    most_requests: int
    """The number of new requests, if the server gives no token probabilities."""
    abstentions: Counter[str]
    each_order: int
    """The requests that one more order of the trials would add."""

    def sentences(self) -> list[str]:
        asked = f"It will be asked {count(self.items, 'item')} in {count(self.requests, 'new request')}"
        if self.most_requests > self.requests:
            asked += f", or up to {self.most_requests:,} if its token probabilities cannot be read"
        sentences = [f"{asked}."]
        for why, number in self.abstentions.items():
            sentences.append(f"It will abstain on {count(number, 'item')} with {why}.")
        if self.each_order:
            sentences.append(
                f"Each participant who gets a new order of trials, simulated or not, adds about {self.each_order:,}."
            )
        return [*sentences, f"A run stops at {settings.LLM_MAX_REQUESTS:,} requests."]


def preview(study: Study, scripts: Iterable[Script], parameters: dict[str, Any], seed: int) -> Preview:
    """Count the requests that a run would send, without sending any. Raise InputError if it could not be made."""
    require_server()
    prompt, asked, each_order = "", set(), 0
    abstentions: dict[str, str] = {}
    least: set[str] = set()
    most: set[str] = set()
    for script in scripts:
        items = [item for step in script.steps() for item in step.item_ids]
        interviews = interviews_of(study, parameters, seed, list(showings_for_models(script)))
        for item, interview in zip(items, interviews, strict=True):
            if isinstance(interview, str):
                if interview:
                    abstentions[item] = interview
                continue
            asked.add(item)
            prompt = prompt or as_text(interview.used({})[0].prompt)
            least |= {request.hash for request in interview.used({})}
            most |= {request.hash for wording in interview.wordings for request in wording.requests}
        if parameters.get("history") and not each_order:
            each_order = len(least)
        _check_cap(len(least))
    if not asked:
        raise InputError(
            f"It would abstain on every item, as they have {listed(sorted(set(abstentions.values())))}."
        )
    answered = _stored(study, most).keys()
    return Preview(
        prompt,
        len(asked),
        len(least - answered),
        len(most - answered),
        Counter(abstentions.values()),
        each_order,
    )


def require_server() -> None:
    if not settings.LLM_URL:
        raise InputError(NO_SERVER)
    if not (settings.LLM_KEY.isascii() and settings.LLM_KEY.isprintable()):
        raise InputError(
            "ONLOOKER_LLM_KEY holds a character that no key has. Ask the operator to copy it again."
        )


def site_server() -> "Server":
    from models_engine.llm.client import Server

    return Server(
        settings.LLM_URL,
        settings.LLM_KEY,
        settings.LLM_CONCURRENCY,
        settings.LLM_TIMEOUT_S,
        settings.LLM_RETRIES,
    )


def ask_remote(
    run: Run, items: Sequence[str], showings: list[Showing], progress: Progress
) -> tuple[list[Prediction | None], dict[str, Any]]:
    """Ask the language model, and return each question's prediction, and the remarks that `remarks_in_words` reads."""
    from models_engine.llm.client import send

    study = run.version.study
    interviews = interviews_of(study, run.parameters, run.seed or 0, showings)
    asked = [
        (item, each) for item, each in zip(items, interviews, strict=True) if isinstance(each, Interview)
    ]

    def keep(request: Request, reply: Reply) -> None:
        question = {"format_version": 1, "settings": request.settings, "prompt": as_text(request.prompt)}
        stored = {"label": run.label, "item": wanted[request.hash][0], "question": json.dumps(question)}
        ModelReply.objects.create(
            study=study, request=request.hash, document=reply.model_dump_json(), **stored
        )
        replies[request.hash] = reply

    # One process asks at a time, so that the operator's limit holds, and no two ask the same thing.
    with jobs.exclusive("language-model", progress):
        replies = _stored(
            study, {each.hash for _, own in asked for wording in own.wordings for each in wording.requests}
        )
        # A reply that cannot be read leads to further requests, so this may take several rounds.
        while True:
            needed = ((item, each) for item, own in asked for each in own.used(replies))
            wanted = {each.hash: (item, each) for item, each in needed if each.hash not in replies}
            if not wanted:
                break
            require_server()
            _check_cap(_replies_so_far(run) + len(wanted))
            send(site_server(), [request for _, request in wanted.values()], keep, progress)

    answers = [(None, 0) if isinstance(each, str) else each.answer(replies) for each in interviews]
    used = [replies[request.hash] for _, own in asked for request in own.used(replies)]
    unanswered = (
        each if isinstance(each, str) else "replies that could not be read"
        for each, (prediction, _) in zip(interviews, answers, strict=True)
        if prediction is None
    )
    remarks = {
        "replies": len(used),
        "unread": sum(unread for _, unread in answers),
        "served_as": sorted({reply.served_as for reply in used} - {""}),
        "abstained": dict(Counter(filter(None, unanswered))),
    }
    return [prediction for prediction, _ in answers], remarks


def remarks_in_words(run: Run) -> Iterator[str]:
    """Yield phrases on how the language model answered, over all versions that have the run's label."""
    runs = Run.objects.filter(version__study=run.version.study_id, label=run.label)
    remarks = list(filter(None, runs.values_list("passes__document__remarks", flat=True)))
    if served := sorted(set(chain(*(each["served_as"] for each in remarks)))):
        yield f"served as {listed(served[:5])}"
    if unread := sum(each["unread"] for each in remarks):
        yield f"{unread:,} of {sum(each['replies'] for each in remarks):,} replies could not be read"
    for why, number in sorted(sum((Counter(each["abstained"]) for each in remarks), Counter()).items()):
        yield f"it abstained on {count(number, 'item')} with {why}"


def interviews_of(
    study: Study, parameters: dict[str, Any], seed: int, showings: list[Showing]
) -> list[Interview | str]:
    def picture(name: str) -> bytes:
        return study.pictures.get(hash=name).as_shown[0]

    return Interviewer(partial(stored_path, study.owner_id), picture, seed=seed, **parameters).interviews(
        showings
    )


def _stored(study: Study, hashes: set[str]) -> dict[str, Reply]:
    ordered = list(hashes)
    rows: list[tuple[str, str]] = []
    for start in range(0, len(ordered), LOOKED_UP_AT_ONCE):
        found = study.replies.filter(request__in=ordered[start : start + LOOKED_UP_AT_ONCE])
        rows += found.values_list("request", "document")
    return {request: Reply.model_validate_json(document) for request, document in rows}


def _replies_so_far(run: Run) -> int:
    """Count the replies that the run's label has had. A label that was removed and used again starts from 0."""
    first = Run.objects.filter(version__study=run.version.study_id, label=run.label).earliest("pk")
    return run.version.study.replies.filter(label=run.label, answered_at__gte=first.created_at).count()


def _check_cap(requests: int) -> None:
    if requests > settings.LLM_MAX_REQUESTS:
        raise InputError(
            f"It needs more than {settings.LLM_MAX_REQUESTS:,} requests, which is this site’s limit for a run "
            "(ONLOOKER_LLM_MAX_REQUESTS). Ask for fewer samples, or turn history off."
        )
