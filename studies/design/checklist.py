"""What to know before publishing: what is missing, how long it takes, and what it pays."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import combinations

from models_engine.scoring.measures.bootstrap import MIN_ITEMS_TO_RESAMPLE
from models_engine.scoring.presentation.wording import count, listed, plural
from models_engine.scoring.scales import SCALES
from studies.catalog import domains
from studies.design.across_versions import AMENDABLE, is_introduced_anew, presentation
from studies.design.blank_study import CONSENT_TO_REPLACE
from studies.design.durations import estimated_minutes
from studies.design.faults import faults_of
from studies.design.markdown import image_sources
from studies.design.parts import pooled_by_chance
from studies.design.presets import waiting_for_publishing
from studies.design.translation import untranslated_texts
from studies.document import Design, Role
from studies.languages import language_name
from studies.models import Study


@dataclass(frozen=True)
class Checklist:
    faults: list[str]
    """The reasons why the draft cannot be published."""
    advice: list[str]
    minutes: int
    """The estimated duration of the longest condition."""
    hourly_pay: Decimal
    most_cost: Decimal | None
    """The most that pay can come to, before a platform's fees. It is None unless every condition has a quota."""
    changes: str


def checklist(study: Study, design: Design) -> Checklist:
    minutes = max(estimated_minutes(design, condition) for condition in design.conditions)
    quotas = [study.quotas.get(condition) for condition in design.conditions]
    advice = [
        *_on_design(design, minutes),
        *_on_language(study, design),
        *study.notes,
        *(advice for domain in domains() for advice in domain.advice(study, design)),
        *_on_names(design),
        *pooled_by_chance(design),
        *_on_copied_blocks(design),
        *_on_clusters(design),
        *_on_settings(study, design),
    ]
    return Checklist(
        faults=faults_of(study, design),
        advice=list(dict.fromkeys(advice)),
        minutes=minutes,
        hourly_pay=round(study.base_pay * 60 / minutes, 2),
        most_cost=None if None in quotas else sum(quotas) * (study.base_pay + study.bonus_cap),
        changes=" ".join([changes_from_live(study, design), *waiting_for_publishing(study)]).strip(),
    )


def _on_design(design: Design, minutes: int) -> Iterator[str]:
    for condition in design.conditions:
        roles = [block.role for _, block in design.blocks_of(condition)]
        if Role.CONSENT not in roles:
            yield "There is no consent block."
        elif set(roles[: roles.index(Role.CONSENT)]) - {Role.PAGES}:
            yield "Questions are asked before consent."
        if Role.TASK not in roles:
            yield "There is no task block, so the report will have nothing to score."
        if Role.QUIZ in roles and Role.PAGES not in roles[: roles.index(Role.QUIZ)]:
            yield "The quiz has no instructions before it."
        if roles and roles[-1] is not Role.PAGES:
            yield "The study does not end with a debrief page."
    if len(design.conditions) > 1 and not any(block.condition for block in design.blocks):
        yield "No block belongs to a condition, so everyone sees the same."
    for block in design.blocks:
        if block.feedback and not any(step.truths for step in block.steps):
            yield f"“{block.title}” gives feedback, but none of its questions has a right answer."
        if block.per_person and block.per_person >= len(block.trials):
            yield f"“{block.title}” has only {len(block.trials)} scenarios, so everyone gets them all."
    for _, step in design.steps():
        if CONSENT_TO_REPLACE in step.text:
            yield "The consent text is still the placeholder."
        if any(not source.startswith("picture:") for source in image_sources(step.whole_text)):
            yield f"“{step.title}” links to a picture elsewhere, which will not be shown. Upload it instead."
    if not minutes / 1.5 <= design.minutes <= minutes * 2 + 2:
        yield f"Participants are told {design.minutes} minutes, but the estimate is {minutes}."


def _on_language(study: Study, design: Design) -> Iterator[str]:
    language = language_name(study.language)
    if texts := untranslated_texts(study, design):
        yield (
            f"The language is {language}, but {count(len(texts), 'text')} of the draft "
            f"{'has' if len(texts) == 1 else 'have'} not changed since it was chosen, such as “{texts[0][:60]}”."
        )
    if phrases := study.wording.untranslated:
        yield (
            f"The language is {language}, but {len(phrases)} of the player’s phrases "
            f"{'is' if len(phrases) == 1 else 'are'} still in English."
        )


def _on_names(design: Design) -> Iterator[str]:
    kinds: dict[tuple[str, str], str] = {}
    for block, step in design.steps(Role.TASK):
        for asked in step.questions:
            if kinds.setdefault((block.key, asked.key), asked.format.scored_as) != asked.format.scored_as:
                yield f"Questions of different types in “{block.title}” are named {asked.key}, and cannot be pooled."


def _on_copied_blocks(design: Design) -> Iterator[str]:
    tasks = [block for block in design.blocks if block.role is Role.TASK and block.condition]
    seen = {(block.key, block.condition) for block in tasks}
    for one, other in combinations(tasks, 2):
        is_copy = len({re.sub(r"_\d+$", "", block.key) for block in (one, other)}) == 1
        if is_copy and (one.key, other.condition) not in seen:
            yield (
                f"The blocks {one.key} and {other.key} are scored apart. To score them together and compare their "
                "conditions, give both one Name in the data, under Block settings."
            )


def _on_clusters(design: Design) -> Iterator[str]:
    """Yield a warning where a question has too few scenarios or items for the report to generalise over them."""
    clusters: dict[tuple[str, str], set[tuple[str, str]]] = defaultdict(set)
    for block, step in design.steps(Role.TASK):
        cluster, unit = step.cluster
        for item, asked in step.items():
            if asked.format.scored_as in SCALES:
                clusters[block.key, asked.key].add((cluster or item, unit or "item"))
    too_few: dict[tuple[str, str, int], list[str]] = defaultdict(list)
    for (block_key, question), names in clusters.items():
        if len(names) < MIN_ITEMS_TO_RESAMPLE:
            units = {unit for _, unit in names}
            unit = units.pop() if len(units) == 1 else "unrelated trial"
            too_few[block_key, unit, len(names)].append(question)
    for (block_key, unit, size), questions in too_few.items():
        named = questions if len(questions) <= 6 else [*questions[:5], f"{len(questions) - 5} more"]
        yield (
            f"Block {block_key} asks {listed(named)} of only {count(size, unit)}. However many people take part, "
            f"the report’s verdict will hold on these {plural(unit)} only. It takes at least five to speak "
            "of new ones."
        )


def _on_settings(study: Study, design: Design) -> Iterator[str]:
    if study.live and (fresh := set(design.conditions) - set(study.live.design.conditions)):
        yield f"These conditions are new, so all their places are free: {', '.join(sorted(fresh))}."
    if unlimited := [condition for condition in design.conditions if condition not in study.quotas]:
        yield f"There is no quota for {', '.join(unlimited)}, so the study stays open until you close it."
    if not study.base_pay and study.recruiting.recruiter != "sona":
        yield "No pay is set."


def changes_from_live(study: Study, design: Design) -> str:
    if study.live is None:
        return ""
    old, new = (_truths(one, Role.TASK) for one in (study.live.design, design))
    sentence = (
        f"Of the task’s {len(new)} items, {len(old.keys() & new.keys())} are unchanged from {study.live}"
    )
    if is_introduced_anew(design, study.language, study.published_versions()):
        change = "the task is introduced in other words"
        if not study.live.is_language_known:
            change = "the language of that version was not recorded"
        elif (
            presentation(design) != presentation(study.live.design) and study.language == study.live.language
        ):
            change = "its texts or files are shown in another way"
        elif study.language != study.live.language:
            before, after = map(language_name, (study.live.language, study.language))
            change = f"the language changes from {before} to {after}"
        sentence += (
            f", but {change}. The report treats the versions as conditions, and scores each item apart in them if "
            "the answers differ."
        )
    else:
        sentence += ", and the report pools them."
    if study.language == study.live.language and study.wording != study.live.wording:
        sentence += " The player’s phrases have changed."
    if not study.is_draft:
        sentence += " People under way finish on the version that they began."
    old = {
        item: truth
        for version in study.published_versions()
        for item, truth in _truths(version.design, *AMENDABLE).items()
    }
    new = _truths(design, *AMENDABLE)
    if amended := sum(old[item] != new[item] for item in old.keys() & new.keys()):
        sentence += (
            f" The right answer of {amended} has changed, and will apply to past answers too: people’s scores "
            "change, and so does any bonus that is not in a batch yet."
        )
    return sentence


def _truths(design: Design, *roles: Role) -> dict[str, str | None]:
    return {
        item: step.truths.get(asked.name) for _, step in design.steps(*roles) for item, asked in step.items()
    }
