"""The power of a study's design, as a job. It works on the draft, so that it can come before publishing."""

import math
import random

from django.db import transaction

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.planning.contenders import Contender
from models_engine.planning.power.layout import NO_TRIALS, Script
from models_engine.planning.power.options import PowerOptions
from models_engine.planning.power.result import Power
from models_engine.planning.power.summary import Pay
from studies import jobs
from studies.design.drafts import draft_of
from studies.design.plans import draw_plan, written_plan
from studies.document import Design, Role
from studies.models import Study
from studies.models.analysis import PowerPlan
from studies.models.content import load_design

PLANS_KEPT = 20
SHUFFLED_ORDERS = 12


def contenders(study: Study) -> dict[str, Contender]:
    """The study's runs, and the models that understand a stimulus of its draft."""
    runs = study.live.runs.exclude(model="").order_by("pk") if study.live else []
    found = {
        run.label: Contender(label=run.label, model=run.model, parameters=run.parameters, seed=run.seed or 0)
        for run in runs
    }
    stimuli = [
        step.stimulus for block, step in draft_of(study).steps() if block.role is Role.TASK and step.stimulus
    ]
    for slug in catalog.observer_slugs():
        if slug not in catalog.OBSERVERS or any(map(catalog.observer_class(slug).understands, stimuli)):
            found.setdefault(slug, Contender(label=slug, model=slug))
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
    plan = study.power_plans.create(
        content_id=study.draft_id,
        settings={"format_version": 1, "models": models, "options": options.model_dump()},
    )
    plan.job = jobs.enqueue("plan", f"Power of {plan}", study=study, wake_worker=wake_worker, plan_id=plan.pk)
    plan.save(update_fields=["job"])
    for old in list(study.power_plans.all()[PLANS_KEPT:]):
        old.delete()
    return plan


def plan_now(study: Study, labels: list[str], options: PowerOptions, watch: jobs.Progress) -> Power:
    """For a command, which runs the job itself, and leaves no failure behind on the study's page."""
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
    from models_engine.planning.power.analysis import analyse_power

    if plan := PowerPlan.objects.filter(pk=plan_id, document="").first():
        options = PowerOptions.read(plan.settings["options"])
        first, second = map(Contender.read, plan.settings["models"])
        power = analyse_power(
            scripts_of(load_design(plan.content_id), options.seed), first, second, options, progress
        )
        PowerPlan.objects.filter(pk=plan_id).update(document=power.model_dump_json())


def scripts_of(design: Design, seed: int) -> list[Script]:
    """Each condition as it is written and, if trials are shuffled, in a few other orders."""
    plans = [written_plan(design, condition) for condition in design.conditions]
    if any(block.shuffle and block.role is Role.TASK for block in design.blocks):
        rng, rounds = random.Random(seed), math.ceil(SHUFFLED_ORDERS / len(plans)) - 1
        plans += [draw_plan(design, condition, rng) for condition in design.conditions * rounds]
    return [[(block.key, step) for block, step in map(design.at, design.script_in(plan))] for plan in plans]
