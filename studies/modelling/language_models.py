"""Running a language model on a study: its server, its stored replies, and what the report says of them."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.db.models import F

from models_engine.errors import InputError
from models_engine.llm.asking import ask
from models_engine.llm.budget import Ledger, NotAcceptedError, Usage, need_of, wordings_of
from models_engine.llm.client import Connection, Server
from models_engine.llm.dialect import Dialect
from models_engine.llm.interview import Interview, Replies, Wording
from models_engine.llm.observer import Interviewer
from models_engine.llm.parameters import LanguageParameters
from models_engine.llm.protocol import Reply, as_text
from models_engine.progress import Progress
from models_engine.questions import Prediction, Showing
from models_engine.scoring.presentation.wording import count, listed
from studies import jobs
from studies.document import Design
from studies.modelling.media import stored_path
from studies.modelling.runs import carries_history, is_outdated
from studies.modelling.showings import showings_for_models
from studies.models import RequestBudget, Run, Script, ScriptPass, Version

NO_SERVER = (
    "No server for language models is set, so nothing can be sent. Whoever runs this site sets ONLOOKER_LLM_URL, "
    "and ONLOOKER_LLM_KEY if that server needs a key."
)
OTHER_WEIGHTS = (
    "The server’s address, or the weights that it serves under this name, have changed since this run began, and "
    "one label must not mix two models. Bring the earlier ones back, or add the model under a new label."
)
LOOKED_UP_AT_ONCE = 500


def site_server() -> Server:
    if not settings.LLM_URL:
        raise InputError(NO_SERVER)
    if not (settings.LLM_KEY.isascii() and settings.LLM_KEY.isprintable()):
        raise InputError(
            "ONLOOKER_LLM_KEY holds a character that no key has. Ask the operator to copy it again."
        )
    return Server(
        settings.LLM_URL,
        settings.LLM_KEY,
        settings.LLM_CONCURRENCY,
        settings.LLM_TIMEOUT_S,
        settings.LLM_RETRIES,
    )


def served_identity(model: str) -> str:
    """Return a hash of the site's server and of the weights that it now serves under this name."""
    with closing(Connection(site_server())) as connection:
        return connection.identity(model)


def usage_of(budget: RequestBudget) -> Usage:
    return Usage(budget.requests, budget.failures, budget.input_tokens, budget.output_tokens)


class StudyLedger(Ledger):
    """The replies and the requests of one label of a study."""

    def __init__(self, budget: RequestBudget) -> None:
        self.budget, self._row = budget, RequestBudget.objects.filter(pk=budget.pk)
        self.dialect = None if budget.dialect is None else Dialect.model_validate(budget.dialect)
        self.items: dict[str, str] = {}
        """The item of each wording that may be asked, by its digest."""

    def left(self) -> int:
        # The researcher may change the number, or remove the model, while it runs.
        budget = self._row.first()
        return budget.left if budget else 0

    def add(self, usage: Usage) -> None:
        self._row.update(**{name: F(name) + amount for name, amount in usage._asdict().items()})

    def stored(self, digests: Collection[str]) -> dict[str, dict[int, Reply]]:
        ordered, kept = list(digests), self.budget.study.replies.filter(source=self.budget.source)
        replies: dict[str, dict[int, Reply]] = defaultdict(dict)
        for start in range(0, len(ordered), LOOKED_UP_AT_ONCE):
            found = kept.filter(request__in=ordered[start : start + LOOKED_UP_AT_ONCE])
            for digest, number, document in found.values_list("request", "number", "document"):
                replies[digest][number] = Reply.model_validate_json(document)
        return dict(replies)

    def keep(self, wording: Wording, number: int, sent: dict[str, Any], reply: Reply) -> None:
        question = {
            "format_version": 2,
            "server": urlsplit(settings.LLM_URL).hostname,
            "settings": sent,
            "prompt": as_text(wording.prompt),
        }
        self.budget.study.replies.create(
            source=self.budget.source,
            request=wording.digest,
            number=number,
            label=self.budget.label,
            item=self.items[wording.digest],
            question=json.dumps(question),
            document=reply.model_dump_json(),
        )

    def learn(self, dialect: Dialect | None) -> None:
        super().learn(dialect)
        self._row.update(dialect=dialect and dialect.model_dump(mode="json"))

    def require_same_server(self, model: str) -> None:
        """Record who answers for the label, or raise InputError if someone else has begun to."""
        budget, identity = self.budget, served_identity(model)
        if budget.identity not in ("", identity):
            if ScriptPass.objects.filter(
                run__version__study=budget.study_id, run__label=budget.label
            ).exists():
                raise InputError(OTHER_WEIGHTS)
            # With no predictions yet, as after a mistyped address, it simply starts afresh.
            budget.source = ""
            self.learn(None)
        budget.identity, budget.source = identity, budget.source or identity
        self._row.update(identity=budget.identity, source=budget.source)


def ask_remote(
    run: Run, items: Sequence[str], showings: list[Showing], progress: Progress
) -> tuple[list[Prediction | None], dict[str, Any]]:
    """Ask the language model, and return each question's prediction, and the remarks that `remarks_in_words` reads."""
    interviews = interviews_of(run.version, run.parameters, run.seed or 0, showings)
    # One process asks at a time, so that the operator's limit holds, and no two ask the same thing.
    with jobs.exclusive("language-model", progress):
        replies = _replies_to(run, list(zip(items, interviews, strict=True)), progress)
    predictions: list[Prediction | None] = []
    read, abstained = {}, {}
    for item, interview in zip(items, interviews, strict=True):
        if isinstance(interview, str):
            predictions.append(None)
            abstained[item] = interview
        else:
            answer = interview.answer(replies)
            predictions.append(answer.prediction)
            read[interview.digest[:12]], abstained[item] = [answer.replies, answer.unread], answer.abstention
    used = [reply for own in replies.values() for reply in own.values()]
    remarks: dict[str, Any] = {
        "read": read,
        "abstained": {item: why for item, why in abstained.items() if why},
        "served_as": sorted({reply.served_as for reply in used} - {""}),
    }
    if any(reply.has_thought for reply in used):
        remarks["has_thought"] = True
    return predictions, remarks


def _replies_to(run: Run, asked: list[tuple[str, Interview | str]], progress: Progress) -> Replies:
    # While it waited its turn, its label may have gone to another model, whose requests are not for this one.
    if not Run.objects.filter(pk=run.pk).exists():
        raise InputError("It has been removed.")
    budget, _ = run.version.study.budgets.get_or_create(label=run.label)
    ledger, wordings = StudyLedger(budget), wordings_of(interview for _, interview in asked)
    replies = ledger.stored(wordings)
    if not need_of(wordings.values(), replies, ledger.dialect).least:
        return replies
    ledger.require_same_server(run.parameters["model"])
    ledger.items = {digest: item for item, interview in asked for digest in wordings_of([interview])}
    try:
        return ask(wordings, site_server(), ledger, progress)
    except NotAcceptedError as error:
        RequestBudget.objects.filter(pk=budget.pk).update(is_short=True)
        command = f"onlooker study requests {run.version.study.slug} {run.label}"
        raise InputError(f"{error} Accept more on its page of requests, or with `{command}`.") from error


def remarks_in_words(run: Run) -> Iterator[str]:
    """Yield phrases on how the language model answered, over all versions that have the run's label."""
    runs = Run.objects.filter(version__study=run.version.study_id, label=run.label)
    remarks = list(filter(None, runs.values_list("passes__document__remarks", flat=True)))
    if served := sorted(set(chain(*(each["served_as"] for each in remarks)))):
        yield f"served as {listed(served[:5])}"
    if any("has_thought" in each for each in remarks):
        yield "it thought before answering"
    elif remarks and not is_outdated(run):
        # A server may refuse the setting that asks for thinking, or silently ignore it.
        yield (
            "it was asked to think first, but the server reported no thinking"
            if run.parameters["reasoning_tokens"]
            else "it was asked to answer at once"
        )
    if is_outdated(run):
        yield "the way of asking it and of reading its replies has changed since it ran"
    # Scripts and versions share replies and items, and each is counted once.
    read = {digest: counts for each in remarks for digest, counts in each["read"].items()}.values()
    if unread := sum(unread for _, unread in read):
        yield f"{unread:,} of {sum(replies for replies, _ in read):,} replies could not be read"
    abstained = {item: why for each in remarks for item, why in each["abstained"].items()}
    for why, number in sorted(Counter(abstained.values()).items()):
        yield f"it abstained on {count(number, 'item')} with {why}"


def with_history_settled(parameters: dict[str, Any], design: Design) -> dict[str, Any]:
    """Return the parameters with history on or off for the whole design, so that all conditions are asked alike."""
    history = LanguageParameters.read(parameters).history
    return parameters | {"history": carries_history({"history": history}, design)}


def interviews_of(
    version: Version, parameters: dict[str, Any], seed: int, showings: list[Showing]
) -> list[Interview | str]:
    study, parameters = version.study, with_history_settled(parameters, version.design)

    def picture(name: str) -> bytes:
        return study.pictures.get(hash=name).as_shown[0]

    return Interviewer(partial(stored_path, study.owner_id), picture, seed=seed, **parameters).interviews(
        showings
    )


def interviews_in(script: Script, parameters: dict[str, Any], seed: int) -> list[tuple[str, Interview | str]]:
    """Return each of the script's items with its interview, or with the reason why the model abstains."""
    items = [item for step in script.steps() for item in step.item_ids]
    showings = list(showings_for_models(script))
    return list(zip(items, interviews_of(script.version, parameters, seed, showings), strict=True))
