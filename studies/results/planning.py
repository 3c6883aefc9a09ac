"""The power of a study's design, as a job. It works on the draft, so that it can come before publishing."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import combinations
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import F

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.planning.layout import NO_TRIALS
from models_engine.planning.result import Contender, Power, PowerOptions
from models_engine.planning.summary import Pay
from studies import jobs
from studies.design.drafts import draft_of
from studies.design.planned_scripts import scripts_of, written_scripts
from studies.document import Design, Role
from studies.modelling.run_parameters import chosen_in_recipe, engine_parameters, name_starters
from studies.modelling.runs import default_runs, is_remote
from studies.models import Pool, Run, ScriptPass, Study, Version
from studies.models.analysis import PowerPlan
from studies.models.design import load_design
from studies.models.standing import WITHDRAWN
from studies.results.cohort import Cohort
from studies.results.frames import imported_frame, responses_frame

UNFINISHED_PLANS_KEPT = 20


class Aim(NamedTuple):
    """What a study is to show: which of two models is closer, or the effect of a factor."""

    labels: Sequence[str] = ()
    factor: str = ""
    levels: Sequence[str] = ()


def contenders(study: Study) -> dict[str, Contender]:
    """Return by label the study's runs, and the models that can answer its draft. It must have a draft.

    Uploaded predictions and language models are not run again, so they stand for what they have answered.
    """
    found = {}
    for run in study.live.runs.order_by("pk") if study.live else []:
        if run.model and not is_remote(run):
            found[run.label] = Contender(
                label=run.label, model=run.model, parameters=run.parameters, seed=run.seed or 0
            )
        elif run.passes.exists():
            found[run.label] = Contender(label=run.label, model="")
    draft = Version(study=study, content_id=study.draft_id, recipe=study.recipe)
    for slug in (*(run["model"] for run in default_runs(draft)), *catalog.outside_observers()):
        found.setdefault(slug, Contender(label=slug, model=slug, parameters=chosen_in_recipe(slug, draft)))
    return found


def usual_pair(study: Study, known: dict[str, Contender]) -> tuple[str, str]:
    """Return the first two labels, passing over stored predictions that have no item in common."""

    @cache
    def items(label: str) -> set[str]:
        return {item for own in _stored_predictions(study, label).values() for item in own}

    def can_meet(pair: tuple[str, str]) -> bool:
        return any(known[label].model for label in pair) or bool(items(pair[0]) & items(pair[1]))

    first = next(iter(known))
    return next(filter(can_meet, combinations(known, 2)), (first, first))


def task_blocks(design: Design) -> list[str]:
    return list(
        dict.fromkeys(block.key for block, step in design.steps(Role.TASK) if step.stimulus or step.questions)
    )


def can_plan(study: Study, design: Design) -> bool:
    """Return whether the draft has trials, and either conditions, factors or two models to compare on them."""
    has_factors = len(design.conditions) > 1 or any(step.factors for _, step in design.steps(Role.TASK))
    return bool(task_blocks(design)) and (has_factors or len(contenders(study)) > 1)


@lru_cache(maxsize=32)
def effects_of(content_hash: str) -> list[tuple[str, list[str]]]:
    """Return the factor and the two levels of each effect that the design's report would have."""
    from models_engine.planning.analysis import effects_in

    scripts = written_scripts(load_design(content_hash))
    return [(own.name, own.levels) for own in effects_in(scripts, PowerOptions())]


def pay_of(study: Study) -> Pay:
    return Pay(study.base_pay, study.bonus_cap, study.currency)


def read_power(plan: PowerPlan) -> Power:
    return Power.model_validate_json(plan.document)


@transaction.atomic
def start_plan(study: Study, aim: Aim, options: PowerOptions, *, wake_worker: bool = True) -> PowerPlan:
    if not task_blocks(draft_of(study)):
        raise InputError(NO_TRIALS)
    known = contenders(study)
    for label in aim.labels:
        if label not in known:
            advice = f"Choose from {', '.join(known)}." if known else "Add one, or upload its predictions."
            raise InputError(f"{study} has no model {label} that can be run. {advice}")
    settings: dict[str, Any] = {
        "models": [known[label].model_dump() for label in aim.labels],
        "options": options.model_dump(),
    }
    if aim.factor:
        settings["effect"] = {"factor": aim.factor, "levels": list(aim.levels)}
    assert study.draft_id is not None
    plan = study.power_plans.create(content_id=study.draft_id, settings={"format_version": 1, **settings})
    plan.job = jobs.enqueue(
        "plan", f"Power of {plan}", queue="long", study=study, wake_worker=wake_worker, plan_id=plan.pk
    )
    plan.save(update_fields=["job"])
    for old in list(study.power_plans.filter(document="")[UNFINISHED_PLANS_KEPT:]):
        old.delete()
    return plan


def plan_now(study: Study, aim: Aim, options: PowerOptions, watch: jobs.Progress) -> Power:
    """Compute the power in this process. A failure leaves nothing behind on the study's page."""
    plan = start_plan(study, aim, options, wake_worker=False)
    assert plan.job is not None
    try:
        jobs.finish(plan.job, watch)
    except (InputError, KeyboardInterrupt):
        plan.job.delete()
        plan.delete()
        raise
    plan.refresh_from_db()
    return read_power(plan)


def run_plan(progress: jobs.Progress, plan_id: int) -> None:
    from models_engine.planning.analysis import analyse_effect_power, analyse_power
    from models_engine.planning.template import Pilot

    plan = PowerPlan.objects.filter(pk=plan_id, document="").first()
    if plan is None:
        return
    study, options = plan.study, PowerOptions.read(plan.settings["options"])
    version = Version(study=study, content_id=plan.content_id, recipe=study.recipe)
    scripts = scripts_of(version.design, study.owner_id, options.seed)
    cohorts = _pilot_cohorts(study, options)
    sources = {cohort.pool.value: _counted(cohort) for cohort in cohorts}
    pilots = [
        Pilot(cohort.pool.value, imported_frame(cohort) if cohort.imported else responses_frame(cohort))
        for cohort in cohorts
    ]
    if effect := plan.settings.get("effect"):
        power = analyse_effect_power(
            scripts, effect["factor"], options, progress, levels=effect["levels"], pilots=pilots
        )
    else:
        asked = [Contender.read(model) for model in plan.settings["models"]]
        first, second = (_ready_to_run(contender, version, progress) for contender in asked)
        power = analyse_power(scripts, first, second, options, progress, pilots=pilots)
        # The result names trained models as they were asked for, and not by their folders on this machine.
        models = (
            model.model_copy(update={"parameters": given.parameters})
            for model, given in zip(power.models, asked, strict=True)
        )
        power = power.model_copy(update={"models": tuple(models)})
    used = sources.get(power.noise.pilot, [])
    with transaction.atomic():
        # Erasure and withdrawal take this lock, so each either comes later and deletes this, or is seen here.
        study.locked()
        for cohort in cohorts:
            cohort.require_unchanged()
        if set(used) <= set(study.visits.filter(~WITHDRAWN).values_list("pk", flat=True)):
            settings = plan.settings | {"pilot_visits": used}
            PowerPlan.objects.filter(pk=plan_id).update(document=power.model_dump_json(), settings=settings)
            return
    run_plan(progress, plan_id)


def _pilot_cohorts(study: Study, options: PowerOptions) -> list[Cohort]:
    has_imported = study.imported.get("source") or study.is_taking_in_answers
    pools = [Pool.REAL, *([Pool.IMPORTED] if has_imported else [])]
    cohorts = [
        Cohort(study, pool) for pool in pools if options.wants_pilot and options.pilot in ("any", pool.value)
    ]
    return [cohort for cohort in cohorts if cohort.counted().exists()]


def _counted(cohort: Cohort) -> list[int]:
    return list(cohort.counted().values_list("pk", flat=True))


def _ready_to_run(contender: Contender, version: Version, progress: jobs.Progress) -> Contender:
    """Return the contender with its stored predictions, or with its trained models found or trained as for a run."""
    if not contender.model:
        return contender.model_copy(
            update={"predictions": _stored_predictions(version.study, contender.label)}
        )
    run = Run(version=version, model=contender.model, parameters=contender.settings)
    name_starters(run, progress)
    return contender.model_copy(update={"parameters": engine_parameters(run)})


def _stored_predictions(study: Study, label: str) -> dict[str, dict[str, Any]]:
    """Return a run's predictions by condition and item. Where they differ between scripts, the first one's count."""
    found: dict[str, dict[str, Any]] = defaultdict(dict)
    passes = ScriptPass.objects.filter(run__version__study=study, run__label=label, run__is_in_use=True)
    for stored in passes.order_by("run__version__number", F("script").desc(nulls_last=True)).iterator():
        found[stored.condition] |= {item: own for item, own in stored.predictions.items() if own is not None}
    return dict(found)
