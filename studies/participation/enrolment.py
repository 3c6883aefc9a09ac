"""Starting a visit, or finding the one that this person already has.

A signed pass is the only way into the preview and simulated pools.
"""

import random
from datetime import timedelta
from typing import NamedTuple

from django.core import signing
from django.db import transaction
from django.db.models import Q, Subquery
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_noop

from models_engine.errors import InputError
from studies.access import right_to
from studies.design.arrangements import draw_arrangements
from studies.design.publishing import preview_version
from studies.design.trial_order import draw_plan, script_for
from studies.modelling.runs import queue_new_scripts
from studies.models import Identity, Intake, Outcome, PlatformStatus, Pool, Study, User, Version, Visit
from studies.models.standing import HANDED_IN
from studies.participation.assignment import emptiest_condition, scenarios_held
from studies.participation.requests import Arrival, RefusalError
from studies.participation.screens import ending
from studies.recruiting import EXITS, MTURK_PREVIEW, is_another_submission

PASS_VALID_FOR = timedelta(days=7)
MAX_ARRIVALS_A_MINUTE = 3000
"""The limit is for each study, since network addresses are not kept and a classroom shares one."""

_RNG = random.SystemRandom()

TURNED_AWAY = {
    "not_open": gettext_noop("This study is not taking new participants."),
    "paused": gettext_noop("This study is paused. Please try again later."),
    "ineligible": gettext_noop("You have taken part in a related study, so you cannot take this one."),
    "unsuitable_device": gettext_noop(
        "This study needs a screen at least {size}. Please open it on a larger one."
    ),
    "study_full": gettext_noop("All the places in this study are taken."),
}


class EntryPass(NamedTuple):
    pool: Pool
    condition: str = ""
    first_block: int = 0
    by: int | None = None
    """The id of the researcher who made it."""


def issue_pass(
    study: Study, pool: Pool, condition: str = "", first_block: int = 0, by: User | None = None
) -> str:
    """Return a signed pass into a pool. It is good only while the researcher `by` may see the study."""
    return _signer(study).sign(f"{pool.value}.{condition}.{first_block}" + (f".{by.pk}" if by else ""))


def read_pass(study: Study, entry_pass: str) -> EntryPass:
    if not entry_pass:
        return EntryPass(Pool.REAL)
    try:
        pool, condition, first_block, *by = (
            _signer(study).unsign(entry_pass, max_age=PASS_VALID_FOR).split(".")
        )
    except signing.BadSignature as error:
        raise RefusalError("bad_pass", "This preview link has expired or is incomplete.") from error
    if by and not any(right_to(study, user) for user in User.objects.filter(pk=int(by[0]), is_active=True)):
        raise RefusalError(
            "bad_pass", "Whoever made this preview link can no longer see the study. Ask for a new one."
        )
    return EntryPass(Pool(pool), condition, int(first_block), int(by[0]) if by else None)


def _signer(study: Study) -> signing.TimestampSigner:
    return signing.TimestampSigner(salt=f"onlooker.pass.{study.pk}")


def keyed_hash(pool: Pool, *, platform_id: str = "", entry_key: str = "") -> str:
    """Return the hash that recognises a person. It is the same in every study, so one can bar another's people."""
    who = f"platform:{platform_id.strip().casefold()}" if platform_id else f"browser:{entry_key}"
    return salted_hmac("onlooker.identity", f"{pool}:{who}", algorithm="sha256").hexdigest()


def enrol(slug: str, arrival: Arrival) -> tuple[Visit | None, bool]:
    """Return this person's visit, and whether it is new. It is None if they only asked whether they may begin."""
    study = Study.objects.select_related("live").filter(slug=slug).first()
    if study is None:
        raise RefusalError("no_such_study", "There is no study at this link.")
    entry = read_pass(study, arrival.entry_pass)
    is_real = entry.pool is Pool.REAL
    platform_id, fields = _read_link(study, arrival) if is_real else ("", {})
    person = keyed_hash(entry.pool, platform_id=platform_id, entry_key=arrival.entry_key)
    known = study.identities.select_related("visit").filter(keyed_hash=person).first()
    if known and (known.visit or known.erased):
        return _returning_visit(known, fields), False

    if known is None and is_real:
        _check_the_rate(study)
    version = _version_for(study, entry.pool)
    reason = _why_turned_away(study, person, arrival) if is_real else ""
    if not reason and arrival.begin:
        newcomer = Identity(study=study, keyed_hash=person, platform_id=platform_id, platform_fields=fields)
        admitted = _admit(newcomer, version, entry, arrival)
        if not isinstance(admitted, str):
            return admitted
        reason = admitted
    elif not reason and is_real and study.quotas and _free_condition(study, version, entry) is None:
        reason = "study_full"

    # In another tab, this very person may just have taken the last place.
    if reason and (meanwhile := _identity_if_begun(study, person)):
        return _returning_visit(meanwhile, fields), False
    if is_real:
        _count_arrival(study, person, known, reason)
    if reason:
        message = study.live_wording.say(TURNED_AWAY[reason], size=_smallest_screen(study))
        code = study.recruiting.code_for(reason)
        end = ending(version, reason, code, study.recruiting.way_back(reason, code, platform_id, fields))
        raise RefusalError(reason, message, end if reason in EXITS else None)
    return None, False


def _smallest_screen(study: Study) -> str:
    width, height = study.min_screen_width, study.min_screen_height
    if width and height:
        size = gettext_noop("{width} pixels wide and {height} pixels high")
    else:
        size = gettext_noop("{width} pixels wide") if width else gettext_noop("{height} pixels high")
    return study.live_wording.say(size, width=width, height=height)


def _check_the_rate(study: Study) -> None:
    recent = study.identities.filter(arrived_at__gt=timezone.now() - timedelta(minutes=1))
    if recent.count() >= MAX_ARRIVALS_A_MINUTE:
        raise RefusalError("too_many_arrivals", "Too many people have arrived at once. Please wait a minute.")


def _read_link(study: Study, arrival: Arrival) -> tuple[str, dict[str, str]]:
    recruiting = study.recruiting
    if recruiting.recruiter == "mturk" and arrival.parameters.get("assignmentId") == MTURK_PREVIEW:
        message = gettext_noop("This is a preview. Accept the task to take part.")
        raise RefusalError("not_accepted", study.live_wording.say(message))
    try:
        return recruiting.read_link(arrival.parameters, study.live_wording.say)
    except InputError as error:
        raise RefusalError("bad_link", str(error)) from error


def _identity_if_begun(study: Study, person: str) -> Identity | None:
    return study.identities.filter(Q(visit__isnull=False) | Q(erased=True), keyed_hash=person).first()


def _returning_visit(identity: Identity, fields: dict[str, str]) -> Visit:
    visit = identity.visit
    if visit and not fields.items() <= identity.platform_fields.items():
        visit = _with_new_link(visit, fields)
    if visit is None:
        study = identity.study
        message = study.live_wording.say(gettext_noop("You have already taken part in this study."))
        raise RefusalError(
            "already_taken", message, ending(study.live, "already_taken", "", None) if study.live else None
        )
    check_not_barred_since(visit)
    return visit


@transaction.atomic
def _with_new_link(known: Visit, fields: dict[str, str]) -> Visit | None:
    """Store the values of the person's new link, and return their visit, or None if it could pay them again.

    Someone who returns a task half-way and accepts it again has a new submission, and that is the one to pay.
    """
    visit = Visit.objects.select_for_update(no_key=True).filter(pk=known.pk).first()
    if visit is None:
        return None
    identity = visit.identity
    if is_another_submission(identity.platform_fields, fields):
        # After a restore, someone who has finished may be under way again.
        is_in_the_ledger = identity.payments.exists() or identity.debts.exists()
        if visit.ended_at or visit.platform_status in HANDED_IN or is_in_the_ledger:
            return None
        if visit.platform_status:
            visit.platform_status = PlatformStatus.UNSETTLED
            visit.save(update_fields=["platform_status"])
            visit.events.create(kind="platform_status", detail="Came back with a new submission")
    identity.platform_fields |= fields
    identity.save(update_fields=["platform_fields"])
    return visit


def check_not_barred_since(visit: Visit) -> None:
    """Refuse a first step if the person has taken a barred study since they began, as with two copies open at once."""
    if visit.pool != Pool.REAL or visit.steps_done or visit.outcome != Outcome.UNDER_WAY:
        return
    person = Subquery(Identity.objects.filter(visit=visit.pk).values("keyed_hash"))
    if _took_a_barred_study(Study(pk=visit.study_id), person):
        raise RefusalError("ineligible", visit.version.wording.say(TURNED_AWAY["ineligible"]))


def _took_a_barred_study(study: Study, person: str | Subquery) -> bool:
    took_part = Q(erased=True) | Q(visit__steps_done__gt=0) & ~Q(visit__outcome=Outcome.NO_CONSENT)
    return Identity.objects.filter(
        took_part, keyed_hash=person, study__in=study.barred_studies.all()
    ).exists()


def _version_for(study: Study, pool: Pool) -> Version:
    if pool is Pool.PREVIEW:
        try:
            return preview_version(study)
        except InputError as error:
            raise RefusalError("not_open", str(error)) from error
    if study.live is None:
        raise RefusalError("not_open", study.live_wording.say(TURNED_AWAY["not_open"]))
    return study.live


def _why_shut(study: Study) -> str:
    return "paused" if study.intake == Intake.PAUSED else "not_open"


def _why_turned_away(study: Study, person: str, arrival: Arrival) -> str:
    if not study.is_open:
        return _why_shut(study)
    if _took_a_barred_study(study, person):
        return "ineligible"
    width, height = arrival.screen_width or 0, arrival.screen_height or 0
    return "unsuitable_device" if width < study.min_screen_width or height < study.min_screen_height else ""


def _count_arrival(study: Study, person: str, known: Identity | None, turned_away: str) -> None:
    """Record that someone arrived without beginning a visit, and any reason why they were turned away.

    It takes no lock, so neither statement may touch a visit that this person began meanwhile in another tab.
    """
    if known is None:
        arrived = Identity(study=study, keyed_hash=person, turned_away=turned_away)
        Identity.objects.bulk_create([arrived], ignore_conflicts=True)
    elif known.turned_away != turned_away:
        Identity.objects.filter(pk=known.pk, visit=None, erased=False).update(turned_away=turned_away)


def _free_condition(study: Study, version: Version, entry: EntryPass) -> str | None:
    conditions = version.design.conditions
    return emptiest_condition(
        study, entry.pool, [entry.condition] if entry.condition in conditions else conditions, _RNG
    )


def _admit(
    newcomer: Identity, version: Version, entry: EntryPass, arrival: Arrival
) -> tuple[Visit, bool] | str:
    """Give the newcomer a place, and return their visit and whether it is new, or else the reason for refusal.

    People who arrive together take turns here, so it does as little as it can.
    """
    with transaction.atomic():
        # During the wait, the study may have been closed, published again or given other quotas.
        study = newcomer.study.locked()
        if meanwhile := _identity_if_begun(study, newcomer.keyed_hash):
            return _returning_visit(meanwhile, newcomer.platform_fields), False
        if entry.pool is Pool.REAL and not study.is_open:
            return _why_shut(study)
        if entry.pool is not Pool.PREVIEW and study.live_id != version.pk:
            version = _version_for(study, entry.pool)
        condition = _free_condition(study, version, entry)
        if condition is None:
            return "study_full"
        held = scenarios_held(study, entry.pool, condition) if version.design.deals else {}
        plan = draw_plan(version.design, condition, _RNG, entry.first_block, held)
        if not plan:
            raise RefusalError("not_open", f"Condition {condition} has no steps from this block on.")
        script, is_new_script = script_for(version, plan)
        newcomer.visit = Visit.objects.create(
            study=study,
            version=version,
            script=script,
            pool=entry.pool,
            platform=study.recruiting.recruiter if entry.pool is Pool.REAL else "",
            condition=condition,
            plan=plan,
            arrangements=draw_arrangements(version.design, plan, _RNG, held),
            automated=arrival.automated,
            previewed_by_id=entry.by,
            last_active_at=timezone.now(),
        )
        Identity.objects.bulk_create(
            [newcomer],
            update_conflicts=True,
            unique_fields=["study", "keyed_hash"],
            update_fields=["visit", "platform_id", "platform_fields", "turned_away"],
        )
    # Should this be lost, the next report or export of predictions makes up for it.
    if is_new_script:
        queue_new_scripts(study, version)
    return newcomer.visit, True
