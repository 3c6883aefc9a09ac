"""What a language model would be sent: when it is added, when it goes on, and when a draft is published."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from django.conf import settings

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.llm.asking import SMALLEST_CONTEXT
from models_engine.llm.budget import Need, need_of, on_output, wordings_of
from models_engine.llm.interview import Wording
from models_engine.llm.parameters import LanguageParameters
from models_engine.llm.protocol import as_text
from models_engine.scoring.presentation.wording import count, listed
from studies.design.trial_order import draw_plan, written_plan
from studies.modelling import runs
from studies.modelling.language_models import StudyLedger, interviews_in, served_identity
from studies.models import RequestBudget, Run, Script, Study, Version


class Preview(NamedTuple):
    parameters: LanguageParameters
    need: Need
    prompt: str
    """The first item's."""
    items: int
    abstentions: Counter[str]
    each_participant: Need
    """What one more participant would add, if each sees their own order of trials."""
    knows_server: bool
    """Whether a trial request has shown what the server gives."""
    has_history: bool
    lacks_history: bool
    """Whether people learn from earlier trials that the model is not shown."""

    @property
    def to_accept(self) -> int:
        return min(self.need.with_spare, settings.LLM_MAX_REQUESTS)

    def sentences(self) -> list[str]:
        return [f"It will be asked {count(self.items, 'item')}, in {self.need.in_words()}.", *self.remarks()]

    def remarks(self) -> Iterator[str]:
        if self.need.most > self.need.least and self.knows_server:
            yield "This server gives token probabilities, so the lower number holds unless they cannot be read."
        elif self.need.most > self.need.least:
            yield (
                "The lower number holds if the server gives token probabilities. Otherwise replies are sampled, "
                "and some servers take one request for each sample."
            )
        if self.need.least:
            yield on_output(self.parameters)
        if self.need.least and (self.has_history or self.need.tokens_each >= SMALLEST_CONTEXT):
            yield "Allow about one more request for each order of trials, to check that no long prompt is cut short."
        if self.has_history:
            yield "Each prompt holds the earlier trials, as people saw them."
        if self.lacks_history:
            yield "It will not be shown the earlier trials from which people learn, and the report will say so."
        if self.each_participant.least:
            yield (
                "The order of trials differs between people, so each new participant, real or simulated, adds "
                f"about {self.each_participant.in_words()}."
            )
        for why, number in self.abstentions.items():
            yield f"It will abstain on {count(number, 'item')} with {why}."


class Notice(NamedTuple):
    """What publishing the draft would have one language model send."""

    label: str
    left: int
    sentence: str
    to_accept: int = 0
    """The number of requests that would let it finish, if too few are left."""


def preview_of(study: Study, model: str, parameters: dict[str, Any], seed: int) -> Preview | None:
    """Return what adding this model would send to its server, or None for a model that sends nothing."""
    if not runs.sends_requests(model):
        return None
    parameters = catalog.observer_class(model).Parameters.read(parameters).model_dump()
    budget = RequestBudget(study=study, source=served_identity(parameters["model"]))
    versions = list(study.published_versions()) or [_draft_version(study)]
    scripts = (script for version in versions for script in _distinct_scripts(version, parameters))
    preview = _preview(budget, parameters, seed, scripts, versions[-1])
    if not preview.items:
        raise InputError(
            f"It would abstain on every item, as they have {listed(sorted(preview.abstentions))}."
        )
    return preview


def still_to_send(study: Study, label: str) -> Preview:
    """Return what the label's runs have yet to send, if they are set going now."""
    own = _runs_labelled(study, label)
    budget, _ = study.budgets.get_or_create(label=label)
    return _preview(budget, own[-1].parameters, own[-1].seed or 0, _unanswered(own), own[-1].version)


def accept_and_go_on(study: Study, label: str, requests: int) -> None:
    """Let the label send this many requests from now on, and set it going."""
    # Going on deletes outdated predictions, which must not happen unless they can be replaced.
    if any(map(runs.is_outdated, _runs_labelled(study, label))):
        need = still_to_send(study, label).need
        if not need.may_fit(requests):
            raise InputError(f"Replacing its predictions takes {need.in_words()}, and one to try the server.")
    runs.accept_requests(study, label, requests)
    runs.run_again(study, label)


def publishing_notices(study: Study) -> list[Notice]:
    """Return a notice for each language model that publishing the draft would set going."""
    if study.live is None:
        waiting = [run for run in study.recipe["runs"] if runs.sends_requests(run["model"])]
        return [_notice(study, run["label"], run["parameters"], run["seed"]) for run in waiting]
    if not study.has_unpublished_draft:
        return []
    remote = (run for run in runs.live_runs(study) if runs.is_remote(run))
    going = (run for run in remote if not (runs.was_cancelled(run) or runs.is_outdated(run)))
    return [_notice(study, run.label, run.parameters, run.seed or 0) for run in going]


def _notice(study: Study, label: str, parameters: dict[str, Any], seed: int) -> Notice:
    budget = study.budgets.filter(label=label).first() or RequestBudget(study=study, label=label)
    parameters = catalog.observer_class("language-model").Parameters.read(parameters).model_dump()
    draft = _draft_version(study)
    scripts = [*_unanswered(_runs_labelled(study, label)), *_distinct_scripts(draft, parameters)]
    try:
        preview = _preview(budget, parameters, seed, scripts, draft)
    except InputError as error:
        return Notice(label, budget.left, f"{label} cannot be asked about the draft as it is. {error}")
    sentence = f"{label} will need {preview.need.in_words()}."
    if not preview.need.least:
        return Notice(label, budget.left, sentence)
    sentence += f" It has {budget.left:,} left of those accepted"
    if preview.need.least + int(budget.dialect is None) <= budget.left:
        return Notice(label, budget.left, f"{sentence}, and will send no more than that.")
    to_accept = min(preview.to_accept, budget.most_to_accept)
    return Notice(label, budget.left, f"{sentence}, so it will wait until more are accepted.", to_accept)


def _runs_labelled(study: Study, label: str) -> list[Run]:
    return list(Run.objects.filter(version__study=study, label=label).order_by("pk"))


def _unanswered(own: Iterable[Run]) -> Iterator[Script]:
    for run in own:
        scripts = run.version.scripts
        yield from scripts.all() if runs.is_outdated(run) else scripts.exclude(passes__run=run)


def _draft_version(study: Study) -> Version:
    return Version(study=study, content_id=study.draft_id)


def _distinct_scripts(version: Version, parameters: dict[str, Any]) -> Iterable[Script]:
    design = version.design
    if version.pk and runs.carries_history(parameters, design):
        return version.scripts.all()
    # Without history, an item's requests are the same in every order.
    plans = (written_plan(design, condition) for condition in design.conditions)
    return [Script(version=version, places=design.script_in(plan)) for plan in plans]


def _preview(
    budget: RequestBudget, parameters: dict[str, Any], seed: int, scripts: Iterable[Script], newest: Version
) -> Preview:
    ledger, design = StudyLedger(budget), newest.design
    wordings: dict[str, Wording] = {}
    asked, abstentions = set(), {}
    for script in scripts:
        for item, interview in interviews_in(script, parameters, seed):
            if not isinstance(interview, str):
                asked.add(item)
                wordings |= wordings_of([interview])
            elif interview:
                abstentions[item] = interview
        _require_within_cap(ledger, wordings)
    has_history = runs.carries_history(parameters, design)
    each_participant = Need()
    if has_history and any(block.shuffle or block.per_person for block in design.blocks):
        plan = draw_plan(design, design.conditions[0], random.Random(0))
        newcomer = interviews_in(Script(version=newest, places=design.script_in(plan)), parameters, seed)
        each_participant = need_of(wordings_of(each for _, each in newcomer).values(), {}, ledger.dialect)
    return Preview(
        parameters=LanguageParameters.read(parameters),
        need=need_of(wordings.values(), ledger.stored(wordings), ledger.dialect),
        prompt=next((as_text(wording.prompt) for wording in wordings.values()), ""),
        items=len(asked),
        abstentions=Counter(abstentions.values()),
        each_participant=each_participant,
        knows_server=ledger.dialect is not None,
        has_history=has_history,
        lacks_history=not has_history and runs.design_teaches(design),
    )


def _require_within_cap(ledger: StudyLedger, wordings: dict[str, Wording]) -> None:
    """Refuse a run that the site's limit could not cover, before any more of its prompts are written."""
    cap = settings.LLM_MAX_REQUESTS
    if len(wordings) > cap and len(wordings) - len(ledger.stored(wordings)) > cap:
        raise InputError(
            f"It needs more than {cap:,} requests, which is this site’s limit for a run "
            "(ONLOOKER_LLM_MAX_REQUESTS). Ask the operator to raise that, or give everyone one order of trials."
        )
