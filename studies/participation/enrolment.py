"""Starting a visit, or finding the one that this person already has."""

import random

from django.db import transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

from models_engine.errors import InputError
from studies.design.plans import draw_plan, script_for
from studies.design.publishing import preview_version
from studies.modelling.runs import queue_runs
from studies.models import Identity, Pool, Study, Version, Visit
from studies.participation.assignment import emptiest_condition
from studies.participation.passes import pool_for
from studies.participation.refusals import RefusalError


@transaction.atomic
def enrol(slug: str, entry_key: str, entry_pass: str = "") -> tuple[Visit, bool]:
    """The visit for this key, and whether it is new. The lock makes people who arrive together take turns."""
    study = Study.objects.select_for_update(no_key=True).filter(slug=slug).first()
    if study is None:
        raise RefusalError("no_such_study", "There is no study at this link.")
    pool = pool_for(study, entry_pass)
    keyed_hash = salted_hmac("onlooker.identity", f"{pool}:{entry_key}", algorithm="sha256").hexdigest()
    if known := Visit.objects.filter(identity__study=study, identity__keyed_hash=keyed_hash).first():
        return known, False

    version = _version_for(study, pool)
    rng = random.SystemRandom()
    condition = emptiest_condition(study, pool, version.design.conditions, rng)
    plan = draw_plan(version.design, condition, rng)
    script, is_new_script = script_for(version, plan)
    visit = Visit.objects.create(
        study=study,
        version=version,
        script=script,
        pool=pool,
        condition=condition,
        plan=plan,
        last_active_at=timezone.now(),
    )
    Identity.objects.create(visit=visit, study=study, keyed_hash=keyed_hash)
    if is_new_script:
        queue_runs(version)
    return visit, True


def _version_for(study: Study, pool: Pool) -> Version:
    if pool is Pool.PREVIEW:
        try:
            return preview_version(study)
        except InputError as error:
            raise RefusalError("not_open", str(error)) from error
    if study.live is None or (pool is Pool.REAL and not study.is_open):
        raise RefusalError("not_open", "This study is not taking new participants.")
    return study.live
