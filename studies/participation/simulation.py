"""Simulated participants, who take a study through the participant API as the player does."""

import math
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import httpx
import numpy as np
from django.core.wsgi import get_wsgi_application
from django.db import connection

from models_engine.errors import InputError
from models_engine.proxies import trusts_environment
from models_engine.questions import fingerprint
from studies import jobs
from studies.design.arrangements import Arrangement, arrangement_of
from studies.document import Block, Role, Step
from studies.modelling.predictions import Predictions, complete_run, make_pass
from studies.modelling.runs import is_remote, live_runs, was_cancelled
from studies.models import CutShort, Pool, Study, Visit
from studies.participation.enrolment import issue_pass

MAX_PARTICIPANTS = 100_000
MAX_CONCURRENCY = 200
RETRY_DELAYS_S = (0.25, 0.5, 1, 2, 4, 8, 8, 8)


@dataclass(frozen=True)
class Tally:
    completed: int
    responses: int
    """The number of answers that the server acknowledged."""


def simulate(
    study: Study,
    participants: int,
    *,
    batch: str,
    observer: str | None = None,
    seed: int = 0,
    url: str | None = None,
    concurrency: int = 1,
    progress: jobs.Progress,
) -> Tally:
    """Take simulated participants through the study. A batch that is run again resumes its own visits."""
    if not 1 <= participants <= MAX_PARTICIPANTS:
        raise InputError(f"The number of participants must be from 1 to {MAX_PARTICIPANTS}.")
    if not 1 <= concurrency <= MAX_CONCURRENCY:
        raise InputError(f"The concurrency must be from 1 to {MAX_CONCURRENCY}.")
    label = _label_to_follow(study, observer)
    if label and study.live:
        # A model that must first be trained is trained here, once and with progress.
        complete_run(study.live.runs.get(label=label), progress)
    entry_pass = issue_pass(study, Pool.SIMULATED)

    def take_part(number: int) -> int:
        try:
            entry = {"entry_key": fingerprint([batch, number]), "entry_pass": entry_pass}
            return _take_study(client, study, entry, label, [seed, number])
        finally:
            connection.close()

    responses = 0
    with _client(url, concurrency) as client, ThreadPoolExecutor(concurrency) as pool:
        try:
            progress(0, participants)
            for done, acknowledged in enumerate(pool.map(take_part, range(participants)), 1):
                responses += acknowledged
                progress(done, participants)
        finally:
            pool.shutdown(cancel_futures=True)
    return Tally(completed=participants, responses=responses)


def next_seed(study: Study) -> int:
    """Return a seed that differs from one cohort to the next, so that a second cohort is no copy of the first."""
    return study.visits.filter(pool=Pool.SIMULATED).count()


def queue_cohort(study: Study, participants: int, observer: str | None = None) -> None:
    jobs.enqueue(
        "simulate",
        f"Simulate {participants} participants",
        queue="long",
        study=study,
        study_id=study.pk,
        participants=participants,
        observer=observer,
        batch=secrets.token_hex(8),
        seed=next_seed(study),
    )


def simulate_cohort(progress: jobs.Progress, study_id: int, participants: int, **settings: Any) -> None:
    study = Study.objects.get(pk=study_id)
    simulate(study, participants, progress=progress, **settings)
    jobs.enqueue("report", "Refresh the report", study=study, study_id=study_id, pool=Pool.SIMULATED)


def _label_to_follow(study: Study, label: str | None) -> str | None:
    """Return the label of the model whose predictions are sampled, or None if every answer must be a guess."""
    runs = live_runs(study)
    labels = [run.label for run in runs]
    if any(run.label == label and was_cancelled(run) for run in runs):
        raise InputError(f"{label} was cancelled. Run it again first, or follow another model.")
    if label and label not in labels:
        raise InputError(f"{study} has no model {label}. Its models are: {', '.join(labels) or 'none'}.")
    return label or next((run.label for run in runs if not is_remote(run)), None)


def _client(url: str | None, concurrency: int) -> httpx.Client:
    if url is None:
        return httpx.Client(
            transport=httpx.WSGITransport(get_wsgi_application()), base_url="https://localhost"
        )
    if not url.startswith(("http://", "https://")):
        raise InputError(f"The URL must start with http:// or https://, unlike {url}.")
    try:
        return httpx.Client(
            base_url=url,
            timeout=30,
            limits=httpx.Limits(max_connections=concurrency),
            trust_env=trusts_environment(url),
        )
    except httpx.InvalidURL as error:
        raise InputError(f"The URL {url} is not valid: {error}.") from error


def _take_study(
    client: httpx.Client, study: Study, entry: dict[str, str], label: str | None, seed: list[int]
) -> int:
    token = _post(client, f"/api/v1/studies/{study.slug}/visits/", entry)["token"]
    visit = Visit.objects.select_related("version", "script").filter(token=token).first()
    if visit is None:
        raise InputError(f"The server at {client.base_url} uses another database than this command does.")
    predictions = make_pass(visit.version.runs.get(label=label), visit.script) if label else {}
    design = visit.version.design
    # From here only the API is used, and a large crowd must not hold all the database's connections.
    connection.close()

    acknowledged = 0
    for position in range(visit.steps_done + 1, len(visit.plan) + 1):
        block, step = design.at(visit.plan[position - 1])
        rng = np.random.default_rng([*seed, *visit.plan[position - 1]])
        body = _submission(block, step, arrangement_of(visit, position), predictions, rng)
        _post(client, f"/api/v1/visit/steps/{position}/", body, token)
        acknowledged += len(body["answers"])
    return acknowledged


def _submission(
    block: Block, step: Step, arrangement: Arrangement, predictions: Predictions, rng: np.random.Generator
) -> dict[str, Any]:
    """Return the answers to the screen as this person got it. Those that would take too long are not given."""
    times_ms = np.cumsum(rng.lognormal(7.3, 0.4, len(arrangement.slots) + 1)).astype(int).tolist()
    limit_ms = round(1000 * step.time_limit_s) if step.time_limit_s else math.inf
    answers = []
    for slot, time_ms in zip(arrangement.slots, times_ms, strict=False):
        value = arrangement.turned(step, slot, _answer(block, step, slot, predictions, rng))
        # Simulated people never fail a quiz or a check.
        is_late = time_ms > limit_ms and block.role not in (Role.ATTENTION, Role.QUIZ)
        answers.append({"value": ""} if is_late else {"value": value, "rt_ms": min(time_ms, limit_ms)})
    cut_short = CutShort.TIMED_OUT if times_ms[-1] > limit_ms else ""
    return {"answers": answers, "submit_ms": min(times_ms[-1], limit_ms), "cut_short": cut_short}


def _answer(block: Block, step: Step, slot: int, predictions: Predictions, rng: np.random.Generator) -> str:
    question = step.questions[slot]
    if block.role in (Role.ATTENTION, Role.QUIZ) and question.name in step.truths:
        return step.truths[question.name]
    if (prediction := predictions.get(step.item_ids[slot])) is not None:
        return question.format.sample(prediction, rng)
    while True:
        guess = question.format.guess(rng)
        if guess != step.declines.get(question.name):
            return guess


def _post(client: httpx.Client, path: str, body: dict[str, Any], token: str | None = None) -> dict[str, Any]:
    """Post JSON and return the reply. Like the player, try again until the server acknowledges or refuses it."""
    headers = {"Authorization": f"Visit {token}"} if token else {}
    for delay_s in (*RETRY_DELAYS_S, 0):
        try:
            reply = client.post(path, json=body, headers=headers)
        except httpx.TransportError as error:
            problem = str(error) or type(error).__name__
        else:
            if reply.is_success:
                return reply.json()
            problem = f"status {reply.status_code}"
            if not reply.is_server_error and reply.status_code not in (408, 429):
                raise InputError(f"The server at {client.base_url} refused: {problem}, {reply.text[:200]!r}.")
        time.sleep(delay_s)
    raise InputError(f"The server at {client.base_url} did not answer: {problem}.")
