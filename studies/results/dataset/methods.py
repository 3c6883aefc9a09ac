"""A methods section with the study's own numbers, and the works that it should cite."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from importlib import metadata
from statistics import mean, median, stdev

from models_engine.questions import Choice, Number, Question
from models_engine.questions.formats.base import DECIMAL
from models_engine.scoring import Report
from models_engine.scoring.presentation.methods import methods
from models_engine.scoring.presentation.wording import count, listed
from studies.languages import language_name
from studies.models import Outcome, Payment, PaymentKind, Pool
from studies.results.cohort import Cohort
from studies.results.participants import SurveyColumns, participants_table
from studies.rules import Rules

REFERENCES = {
    "Baker, C. L., Jara-Ettinger, J., Saxe, R., & Tenenbaum, J. B. (2017). Rational quantitative attribution of "
    "beliefs, desires and percepts in human mentalizing. Nature Human Behaviour, 1(4).": {
        "btom",
        "food-trucks",
    },
    "Baker, C. L., Saxe, R., & Tenenbaum, J. B. (2009). Action understanding as inverse planning. Cognition, 113(3), "
    "329–349.": {"bayesian", "btom"},
    "Devlin, J., Chang, M.-W., Lee, K., & Toutanova, K. (2018). BERT: Pre-training of deep bidirectional transformers "
    "for language understanding. arXiv:1810.04805.": {"bert", "gru", "team-gru", "split-gru"},
    "Li, H., Le, L., Chis, M., Zheng, K., Hughes, D., Lewis, M., & Sycara, K. (2021). Sequential theory of mind "
    "modeling in team search and rescue tasks.": {
        "bert",
        "gru",
        "team-gru",
        "split-gru",
        "usar-team",
        "usar-individual",
        "utterances",
    },
    "Nguyen, T. N., & Gonzalez, C. (2021). Theory of mind from observation in cognitive models and humans. Topics in "
    "Cognitive Science. doi:10.1111/tops.12553.": {
        "ibl",
        "ibl-paper",
        "ibl-walk",
        "gridworld",
        "false-belief",
    },
    "Rabinowitz, N., Perbet, F., Song, F., Zhang, C., Eslami, S. A., & Botvinick, M. (2018). Machine theory of mind. "
    "International Conference on Machine Learning, 4218–4227.": {"tomnet"},
}
"""The works to cite, each with the models and the presets that come from it."""


def references(cohort: Cohort, report: Report) -> list[str]:
    used = {cohort.study.preset, *(run.model for run in report.provenance.runs.values())}
    return [reference for reference, sources in REFERENCES.items() if used & sources]


def methods_paragraphs(cohort: Cohort, report: Report) -> list[str]:
    table = participants_table(cohort)
    people = (dict(zip(table.columns, row, strict=True)) for row in table.rows)
    counted = [person for person in people if (person["finished"], person["excluded"]) == ("1", "0")]
    if cohort.imported:
        sample = [
            f"The answers were collected elsewhere, and imported from {cohort.study.imported['source']}."
        ]
    else:
        sample = [*_recruiting(cohort), *_sample(cohort, counted), *_procedure(cohort, counted)]
    return [" ".join(sample), " ".join(methods(report))]


def _recruiting(cohort: Cohort) -> Iterator[str]:
    study = cohort.study
    if cohort.simulated:
        yield "The participants were simulated. No people took part."
        return
    began = study.visits.filter(pool=Pool.REAL)
    stayed = began.filter(withdrawn_at=None)
    finished = stayed.filter(outcome=Outcome.COMPLETE)
    how = (
        "by an open link"
        if study.recruiting.recruiter == "open"
        else f"through {study.recruiting.platform.name}"
    )
    if times := sorted(began.values_list("started_at", flat=True)):
        yield f"Participants were recruited {how}, from {times[0]:%Y-%m-%d} to {times[-1]:%Y-%m-%d}."
    erased = study.identities.filter(erased=True, is_imported=cohort.imported).count()
    total, declined = began.count() + erased, stayed.filter(outcome=Outcome.NO_CONSENT).count()
    stopped = stayed.exclude(outcome__in=(Outcome.COMPLETE, Outcome.NO_CONSENT))
    yield (
        f"Of {total:,} who began, {total - stayed.count():,} withdrew or had their data erased, "
        f"{declined:,} declined consent, {stopped.count():,} left or were stopped "
        f"({stopped.filter(steps_done=0).count():,} of them before a first answer), and {finished.count():,} finished, "
        f"of whom {finished.filter(excluded=True).count():,} were excluded."
    )
    stated = []
    for name, field in Rules.model_fields.items():
        if value := getattr(study.rules, name):
            stated.append(f"“{field.title}”" if value is True else f"“{field.title} {value:g}”")
    if stated:
        yield f"The study’s rules were: {listed(stated)}."
    # The pay is read from the ledger, since the rates may have been changed since.
    for kind, words in ((PaymentKind.APPROVAL, "The base pay was"), (PaymentKind.BONUS, "Bonuses were")):
        paid = Payment.objects.filter(batch__study=study, kind=kind, amount__gt=0)
        if amounts := sorted(set(paid.values_list("amount", flat=True))):
            currencies = listed(sorted(set(paid.values_list("batch__currency", flat=True))))
            yield f"{words} {_span(amounts)} {currencies}."


def _sample(cohort: Cohort, counted: Sequence[dict[str, str]]) -> Iterator[str]:
    yield f"The analysis is of {count(len(counted), 'participant')}."
    columns = SurveyColumns(cohort.study).questions

    def answers(name: str, shape: type) -> list[tuple[Question, str]]:
        """Return the answers to the survey question of this name and format, in any version's wording."""
        return [
            (asked[0], person[column])
            for column, asked in columns.items()
            if all(each.name == name and isinstance(each.format, shape) for each in asked)
            for person in counted
            if person[column]
        ]

    ages = [float(age) for _, age in answers("age", Number) if DECIMAL.fullmatch(age)]
    if len(ages) > 1:
        yield (
            f"The {len(ages):,} who gave an age were {min(ages):g} to {max(ages):g} years old "
            f"(mean {mean(ages):.1f}, SD {stdev(ages):.1f})."
        )
    for name in ("age", "gender"):
        if chosen := answers(name, Choice):
            yield f"By {name}: {_tally(question.format.in_words(value) or value for question, value in chosen)}."


def _procedure(cohort: Cohort, counted: Sequence[dict[str, str]]) -> Iterator[str]:
    if not cohort.simulated:
        language = language_name(cohort.study.language)
        yield f"The study ran in a web browser, with Onlooker {metadata.version('onlooker')}."
        versions = {person["version"] for person in counted}
        if len(versions) > 1:
            yield f"They took {len(versions)} versions of it, and the language of the last was {language}."
        else:
            yield f"Its language was {language}."
    if not counted:
        return
    if len({person["condition"] for person in counted}) > 1:
        yield f"Each newcomer got the least full condition: {_tally(person['condition'] for person in counted)}."
    answers = sorted({int(person["task_answers"]) for person in counted})
    span = _span([f"{number:,}" for number in answers])
    yield f"The number of task questions for each participant was {span}."
    if seconds := [int(person["duration_s"]) for person in counted if person["duration_s"]]:
        yield f"The median duration was {median(seconds) / 60:.1f} minutes."


def _span(ordered: Sequence[object]) -> str:
    return f"{ordered[0]} to {ordered[-1]}" if len(ordered) > 1 else str(ordered[0])


def _tally(values: Iterable[str]) -> str:
    return ", ".join(f"{value} ({number:,})" for value, number in sorted(Counter(values).items()))
