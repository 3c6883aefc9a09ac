"""What is made from people's answers, and deleting it when one of them withdraws or is erased."""

from collections.abc import Iterable, Sequence

from django.db.models import Q, QuerySet
from django.template.defaultfilters import pluralize

from studies.models import Comparison, Job, LabelTable, Pool, StoredFit, TrainedModel, Visit
from studies.models.standing import WITHDRAWN


def forget_what_was_made_from(visit: Visit) -> None:
    """Delete the fits, reports, label tables and comparisons that may hold the visit's answers.

    Lock the study first, as those who save these do.
    """
    study = visit.study
    study.fits.filter(pool=visit.pool).delete()
    # The other pools' reports draw their people against the imported ones.
    reports = study.reports.all() if visit.pool == Pool.IMPORTED else study.reports.filter(pool=visit.pool)
    reports.delete()
    LabelTable.objects.filter(sources__visit=visit).only("pk").delete()
    delete_comparisons(Comparison.objects.filter(sources__visit=visit).only("pk"))


def made_from(visits: Sequence[Visit]) -> list[str]:
    """Return, in words, what a researcher made from these visits' answers and would lose with them."""
    fits = StoredFit.objects.filter(study__in={visit.study_id for visit in visits}, pool=Pool.REAL)
    tables = LabelTable.objects.filter(sources__visit__in=visits).distinct()
    comparisons = Comparison.objects.filter(sources__visit__in=visits).distinct()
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
