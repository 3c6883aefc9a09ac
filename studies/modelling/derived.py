"""What is made from people's answers, and deleting it when one of them withdraws or is erased."""

from collections.abc import Iterable

from django.db.models import Q, QuerySet

from studies.models import Comparison, Job, LabelTable, Pool, TrainedModel, Visit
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
