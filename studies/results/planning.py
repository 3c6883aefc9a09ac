"""The power of a study's design, as a job. It works on the draft, so that it can come before publishing."""

import math
import random
from functools import partial

from django.db import transaction

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.planning.layout import NO_TRIALS, Script, Shown
from models_engine.planning.result import Contender, Power, PowerOptions
from models_engine.planning.summary import Pay
from models_engine.questions.trial import for_models
from studies import jobs
from studies.design.drafts import draft_of
from studies.design.trial_order import draw_plan, written_plan
from studies.document import Design, Role
from studies.modelling.media import stored_path
from studies.modelling.run_parameters import chosen_in_recipe, engine_parameters, name_starters
from studies.modelling.runs import default_runs, is_remote
from studies.models import Run, Study, Version
from studies.models.analysis import PowerPlan

UNFINISHED_PLANS_KEPT = 20
SHUFFLED_ORDERS = 12


def contenders(study: Study) -> dict[str, Contender]:
    """Return by label the study's runs, and the models that can answer its draft. It must have a draft."""
    runs = study.live.runs.exclude(model="").order_by("pk") if study.live else []
    found = {
        run.label: Contender(label=run.label, model=run.model, parameters=run.parameters, seed=run.seed or 0)
        for run in runs
        if not is_remote(run)
    }
    draft = Version(study=study, content_id=study.draft_id, recipe=study.recipe)
    for slug in (*(run["model"] for run in default_runs(draft)), *catalog.outside_observers()):
        found.setdefault(slug, Contender(label=slug, model=slug, parameters=chosen_in_recipe(slug, draft)))
    return found


def task_blocks(design: Design) -> list[str]:
    with_trials = (block.key for block, step in design.steps() if block.role is Role.TASK and step.stimulus)
    return list(dict.fromkeys(with_trials))


def pay_of(study: Study) -> Pay:
    return Pay(study.base_pay, study.bonus_cap, study.currency)


def read_power(plan: PowerPlan) -> Power:
    return Power.model_validate_json(plan.document)


@transaction.atomic
def start_plan(
    study: Study, labels: list[str], options: PowerOptions, *, wake_worker: bool = True
) -> PowerPlan:
    if not task_blocks(draft_of(study)):
        raise InputError(NO_TRIALS)
    known = contenders(study)
    for label in labels:
        if label not in known:
            raise InputError(f"{study} has no model {label} that can be run. Choose from {', '.join(known)}.")
    models = [known[label].model_dump() for label in labels]
    assert study.draft_id is not None
    plan = study.power_plans.create(
        content_id=study.draft_id,
        settings={"format_version": 1, "models": models, "options": options.model_dump()},
    )
    plan.job = jobs.enqueue(
        "plan", f"Power of {plan}", queue="long", study=study, wake_worker=wake_worker, plan_id=plan.pk
    )
    plan.save(update_fields=["job"])
    for old in list(study.power_plans.filter(document="")[UNFINISHED_PLANS_KEPT:]):
        old.delete()
    return plan


def plan_now(study: Study, labels: list[str], options: PowerOptions, watch: jobs.Progress) -> Power:
    """Compute the power in this process. A failure leaves nothing behind on the study's page."""
    plan = start_plan(study, labels, options, wake_worker=False)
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
    from models_engine.planning.analysis import analyse_power

    plan = PowerPlan.objects.filter(pk=plan_id, document="").first()
    if plan is None:
        return
    options = PowerOptions.read(plan.settings["options"])
    asked = [Contender.read(model) for model in plan.settings["models"]]
    version = Version(study=plan.study, content_id=plan.content_id, recipe=plan.study.recipe)
    first, second = (_ready_to_run(contender, version, progress) for contender in asked)
    scripts = scripts_of(version.design, plan.study.owner_id, options.seed)
    power = analyse_power(scripts, first, second, options, progress)
    # The result names trained models as they were asked for, and not by their folders on this machine.
    models = (
        model.model_copy(update={"parameters": given.parameters})
        for model, given in zip(power.models, asked, strict=True)
    )
    document = power.model_copy(update={"models": tuple(models)}).model_dump_json()
    PowerPlan.objects.filter(pk=plan_id).update(document=document)


def scripts_of(design: Design, owner_id: int, seed: int) -> list[Script]:
    """Return each condition's trials as they are written and, if they are shuffled, in a few other orders."""
    plans = [written_plan(design, condition) for condition in design.conditions]
    if any(block.shuffle and block.role is Role.TASK for block in design.blocks):
        rng, rounds = random.Random(seed), math.ceil(SHUFFLED_ORDERS / len(plans)) - 1
        plans += [draw_plan(design, condition, rng) for condition in design.conditions * rounds]
    scripts: list[Script] = []
    for plan in plans:
        located = [
            (block, step) for block, step in map(design.at, plan) if block.role is Role.TASK and step.stimulus
        ]
        showings = for_models((step.showing() for _, step in located), partial(stored_path, owner_id))
        scripts.append(
            [
                Shown(block.key, step, showing)
                for (block, step), showing in zip(located, showings, strict=True)
            ]
        )
    return scripts


def _ready_to_run(contender: Contender, version: Version, progress: jobs.Progress) -> Contender:
    """Return the contender with its trained models found, or trained, as they would be for a run."""
    run = Run(version=version, model=contender.model, parameters=contender.settings)
    name_starters(run, progress)
    return contender.model_copy(update={"parameters": engine_parameters(run)})
