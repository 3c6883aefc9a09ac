"""What is made from people's answers, and what becomes of it when one of them leaves.

Withdrawal and erasure delete it. A return on the platform can be undone, so it only sets it aside.
"""

from collections.abc import Iterable, Sequence

from django.db.models import Case, Exists, F, Model, OuterRef, Q, QuerySet, Value, When
from django.template.defaultfilters import pluralize

from studies.models import (
    Comparison,
    Identity,
    Job,
    LabelTable,
    PlatformStatus,
    Pool,
    StoredFit,
    Study,
    TrainedModel,
    Visit,
)
from studies.models.standing import WITHDRAWN
from studies.scratch import delete_datasets

SET_ASIDE = (
    "set aside, since it was made from the answers of someone who has returned the study. It comes back if "
    "that is undone, or if they are included again."
)


def is_set_aside(row: Model) -> bool:
    if not isinstance(row, LabelTable | Comparison):
        return False
    return not type(row).in_use.filter(pk=row.pk).exists()


def marked_if_set_aside(rows: QuerySet) -> QuerySet:
    """Return the label tables or comparisons, each with `is_set_aside`, for a list."""
    return rows.annotate(is_set_aside=~Exists(rows.model.in_use.filter(pk=OuterRef("pk"))))


def forget_plans_made_from(study: Study, visit_ids: Iterable[int]) -> None:
    """Delete the power plans that took people's noise from any of these visits."""
    gone = set(visit_ids)
    for plan in study.power_plans.defer("document"):
        if not gone.isdisjoint(plan.settings.get("pilot_visits", ())):
            plan.delete()


def forget_what_was_made_from(visit: Visit) -> None:
    """Delete the fits, plans, reports, data sets, label tables and comparisons that may hold the visit's answers.

    Lock the study first, as those who save these do.
    """
    visit.study.fits.filter(pool=visit.pool).delete()
    forget_plans_made_from(visit.study, [visit.pk])
    _delete_reports(visit)
    LabelTable.objects.filter(sources__visit=visit).only("pk").delete()
    delete_comparisons(Comparison.objects.filter(sources__visit=visit).only("pk"))


def _delete_reports(visit: Visit) -> None:
    reports = visit.study.reports.all()
    # The other pools' reports draw their people against the imported ones.
    (reports if visit.pool == Pool.IMPORTED else reports.filter(pool=visit.pool)).delete()
    delete_datasets(visit.study_id, "*" if visit.pool == Pool.IMPORTED else visit.pool)


def follow_return(*visits: Visit) -> None:
    """Bring the reports and imported copies in line with visits of one pool that were returned, or are no longer.

    Fits, label tables and comparisons need nothing, since their managers `in_use` ask each time.
    """
    _delete_reports(visits[0])
    copies = Identity.objects.filter(is_imported=True, platform_id__in=[visit.pseudonym for visit in visits])
    follow_originals(Visit.objects.filter(pk__in=copies.values("visit")))


def follow_originals(visits: QuerySet[Visit]) -> None:
    """Mark as returned just those imported visits that came from an export of someone who has now withdrawn."""
    original_has_left = Exists(Visit.objects.filter(WITHDRAWN, pseudonym=OuterRef("identity__platform_id")))
    due = Case(When(original_has_left, then=Value(PlatformStatus.RETURNED.value)), default=Value(""))
    outdated = visits.filter(pool=Pool.IMPORTED).annotate(due=due).exclude(platform_status=F("due"))
    for copy in outdated:
        copy.study.locked()
        Visit.objects.filter(pk=copy.pk).update(platform_status=copy.due)
        follow_return(copy)


def made_from(visits: Sequence[Visit]) -> list[str]:
    """Return, in words, what a researcher made from these visits' answers and is still in use."""
    fits = StoredFit.in_use.filter(passes__visit__in=visits).distinct()
    tables = LabelTable.in_use.filter(sources__visit__in=visits).distinct()
    comparisons = Comparison.in_use.filter(sources__visit__in=visits).distinct()
    counts = {"fit": fits.count(), "kept label table": tables.count(), "comparison": comparisons.count()}
    return [f"{number} {noun}{pluralize(number)}" for noun, number in counts.items() if number]


def delete_comparisons(comparisons: Iterable[Comparison]) -> None:
    """Delete the comparisons with their jobs, whose errors may quote their files."""
    ids = [comparison.pk for comparison in comparisons]
    for comparison_id in ids:
        Job.objects.filter(name="compare", document__arguments__comparison_id=comparison_id).delete()
    Comparison.objects.filter(pk__in=ids).only("pk").delete()


def with_their_copies(models: QuerySet[TrainedModel]) -> QuerySet[TrainedModel]:
    """Return the models, and those with the same files that came to other researchers with a study."""
    digests = models.exclude(digest="").values("digest")
    return TrainedModel.objects.filter(Q(pk__in=models.values("pk")) | Q(digest__in=digests))


def with_a_lost_labeller() -> QuerySet[TrainedModel]:
    """Return the models that learnt from someone who has withdrawn or been erased. Weights cannot unlearn."""
    lost = Q(has_erased_labels=True) | Q(sources__visit__in=Visit.objects.filter(WITHDRAWN))
    return with_their_copies(TrainedModel.objects.filter(lost))


def has_lost_a_labeller(model: TrainedModel) -> bool:
    return with_a_lost_labeller().filter(pk=model.pk).exists()
