"""The paragraph of a methods section that says who took part. Each fact is read from the visits or the ledger."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC
from decimal import Decimal
from statistics import mean, median, stdev

from django.db.models import Max

from models_engine.questions import Choice, Number
from models_engine.questions.formats.base import DECIMAL
from models_engine.scoring.presentation.wording import count, listed
from studies.languages import language_name
from studies.models import Payment, PaymentKind, Pool, Standing, Study, Version, Visit
from studies.models.standing import EXCLUSIONS, SENT_AWAY, WITHDRAWALS
from studies.participation.quality import broken_rules
from studies.recruiting import RECRUITERS
from studies.results.cohort import Cohort
from studies.results.dataset.summaries import MERGED, SMALLEST_GROUP, Person, merged_counts
from studies.results.participants import SurveyColumns
from studies.rules import Rules


def sample_sentences(cohort: Cohort, people: Sequence[Person], *, survey_answers: bool) -> Iterator[str]:
    """Yield the paragraph's sentences. `people` are the analysed rows of the table of participants."""
    if cohort.imported:
        yield f"The answers were collected elsewhere, and imported from {cohort.study.imported['source']}."
        return
    analysed = list(cohort.counted().select_related("version").defer("plan"))
    if cohort.simulated:
        yield "The participants were simulated. No people took part."
    else:
        yield from _flow(cohort.study)
    yield f"The analysis is of {count(len(analysed), 'participant')}."
    if not analysed:
        return
    if not cohort.simulated:
        yield from _recruiting(analysed)
    yield from _demographics(cohort.study, people, exact=survey_answers)
    yield from _procedure(people)
    yield from _pay(cohort, analysed)


# Who began, and who left


def _flow(study: Study) -> Iterator[str]:
    """Yield sentences in which everyone who began is counted once."""
    visits = list(study.visits.filter(pool=Pool.REAL).defer("plan"))
    gone = study.identities.filter(erased=True, is_imported=False)
    # Someone who came after a backup that was then restored is barred as an erased person is, but with a reason.
    erased, lost = gone.filter(turned_away="").count(), gone.exclude(turned_away="").count()
    standings = Counter(visit.standing for visit in visits)
    stayed = [visit for visit in visits if visit.standing not in (*WITHDRAWALS, *SENT_AWAY)]
    finishers = [visit for visit in stayed if visit.finished]
    silent = sum(not visit.finished and not visit.steps_done for visit in stayed)
    stopped_at = [visit.failed_checks for visit in visits if visit.standing is Standing.FAILED_ATTENTION]
    checks = "attention check" if set(stopped_at) == {1} else "attention checks"

    withdrew = sum(standings[standing] for standing in WITHDRAWALS)
    returned = standings[Standing.RETURNED]
    how = f" ({returned:,} by returning the study on the platform)" if returned else ""
    ways = _counted_phrases(
        (withdrew, f"withdrew{how}"),
        (erased, "had their data erased"),
        (lost, "had their answers lost when a backup was restored"),
        (standings[Standing.NO_CONSENT], "declined consent"),
        (standings[Standing.FAILED_QUIZ], "failed the quiz on the instructions"),
        (len(stopped_at), f"{_were(len(stopped_at))} stopped after failing {_span(stopped_at)} {checks}"),
        (silent, "gave no answer"),
        (len(stayed) - len(finishers) - silent, "did not reach the end"),
    )
    yield f"Of {len(visits) + erased + lost:,} who began, {listed([*ways, f'{len(finishers):,} finished'])}."
    if finishers:
        yield from _exclusions(finishers)
        yield from _rules(study, finishers)


def _exclusions(finishers: Sequence[Visit]) -> Iterator[str]:
    excluded = [visit for visit in finishers if visit.standing in EXCLUSIONS]
    if not excluded:
        yield "Nobody who finished was excluded."
        return
    standings = Counter(visit.standing for visit in excluded)
    by_hand = sum(visit.standing is Standing.EXCLUDED and visit.judged_by_hand for visit in excluded)
    reasons = _counted_phrases(
        (standings[Standing.EXCLUDED] - by_hand, "by rule"),
        (by_hand, "by a researcher"),
        (standings[Standing.REJECTED], "as rejected on the platform"),
        (standings[Standing.UNLISTED], "as missing from the platform’s records"),
    )
    yield f"Of those who finished, {len(excluded):,} {_were(len(excluded))} excluded: {listed(reasons)}."


def _rules(study: Study, finishers: Sequence[Visit]) -> Iterator[str]:
    """Yield the rules for exclusion that the visits bear out, each with the number that it excluded.

    Saving a rule applies it to past finishers too, so all were judged by one set.
    """
    by_rules = [visit for visit in finishers if not visit.judged_by_hand]
    stated = []
    for name, field in Rules.model_fields.items():
        value = getattr(study.rules, name)
        if not value or name == "end_at_failed_checks":
            continue
        rule = Rules.model_validate({name: value})
        breakers = [visit for visit in by_rules if any(broken_rules(visit, rule))]
        if all(visit.excluded for visit in breakers):
            words = field.title if value is True else f"{field.title} {value:g}"
            stated.append(f"“{words}” ({len(breakers):,} excluded)")
    if not stated:
        return
    yield f"The {'rule was' if len(stated) == 1 else 'rules were'} {listed(stated)}."
    if kept := sum(visit.counts and any(broken_rules(visit, study.rules)) for visit in finishers):
        yield f"A researcher kept {kept:,} who broke a rule."


# Those who were analysed


def _recruiting(analysed: Sequence[Visit]) -> Iterator[str]:
    first = min(visit.started_at for visit in analysed).astimezone(UTC).date()
    last = max(visit.ended_at or visit.started_at for visit in analysed).astimezone(UTC).date()
    when = f"on {first}" if first == last else f"from {first} to {last}"
    yield f"They were recruited {_shares(_route(visit.platform) for visit in analysed)}."
    yield f"They took part {when} (UTC), in a web browser, with Onlooker."
    yield f"They read the study {_shares(_language_read(visit.version) for visit in analysed)}."


def _language_read(version: Version) -> str:
    language = f"in {language_name(version.known_language) or 'a language that was not recorded'}"
    left = version.untranslated_texts
    return f"{language} with {left:,} of its texts untranslated" if left else language


def _route(recruiter: str) -> str:
    if recruiter == "open":
        return "by an open link"
    if recruiter == "mturk":
        return "through an MTurk-style platform"
    return f"through {RECRUITERS[recruiter].name}" if recruiter else "by a route that was not recorded"


def _demographics(study: Study, people: Sequence[Person], *, exact: bool) -> Iterator[str]:
    surveys = SurveyColumns(study)
    ages = [
        float(person[column])
        for column in _columns(surveys, "age", Number)
        for person in people
        if DECIMAL.fullmatch(person[column])
    ]
    if len(ages) >= (2 if exact else SMALLEST_GROUP):
        # The youngest and the oldest are each one person.
        span = f", range {_span(ages, 'g')}" if exact else ""
        yield f"The {len(ages):,} who gave an age had a mean of {mean(ages):.1f} years (SD {stdev(ages):.1f}{span})."
    for name in ("age", "gender"):
        counts = Counter(sorted(_choices(study, surveys, name, people)))
        shown = counts if exact else merged_counts(counts)
        if set(shown) - {MERGED}:
            yield f"By {name}: {_tally(shown)}."


def _columns(surveys: SurveyColumns, name: str, shape: type) -> list[str]:
    """Return the columns of the survey question that has this name and format, in any version's wording."""
    return [
        column
        for column, asked in surveys.questions.items()
        if all(each.name == name and isinstance(each.format, shape) for each in asked)
    ]


def _choices(study: Study, surveys: SurveyColumns, name: str, people: Sequence[Person]) -> Iterator[str]:
    """Yield each person's choice in words. A translated option has the words of the first language that had it."""
    languages = {str(version.number): version.known_language for version in study.published_versions()}
    originals: dict[object, tuple[str, Choice]] = {}
    for column in _columns(surveys, name, Choice):
        shape = surveys.questions[column][0].format
        assert isinstance(shape, Choice)
        for person in (person for person in people if person[column]):
            language = languages[person["version"]]
            first_language, original = originals.setdefault(shape.values, (language, shape))
            worded = shape if language == first_language else original
            yield worded.in_words(person[column]) or person[column]


def _procedure(people: Sequence[Person]) -> Iterator[str]:
    versions = Counter(f"version {number}" for number in sorted(int(person["version"]) for person in people))
    if len(versions) > 1:
        yield f"They took {len(versions)} versions of it: {_tally(versions)}."
    conditions = Counter(sorted(person["condition"] for person in people))
    if len(conditions) > 1:
        yield f"Each newcomer got the least full condition: {_tally(conditions)}."
    answers = [int(person["task_answers"]) for person in people]
    yield f"The number of task questions for each participant was {_span(answers)}."
    if seconds := [int(person["duration_s"]) for person in people if person["duration_s"]]:
        yield f"The median duration was {median(seconds) / 60:.1f} minutes."


def _pay(cohort: Cohort, analysed: Sequence[Visit]) -> Iterator[str]:
    """Yield what the ledger says that the analysed participants were paid. The study's rates may have changed."""
    paid: dict[str, dict[int, tuple[Decimal, str]]] = defaultdict(dict)
    payments = Payment.objects.filter(identity__visit__in=cohort.counted())
    for kind, visit, amount, currency in payments.values_list(
        "kind", "identity__visit", "amount", "batch__currency"
    ):
        paid[kind][visit] = amount, currency

    base = list(paid[PaymentKind.APPROVAL].values())
    if any(amount for amount, _ in base):
        rest = len(analysed) - len(base)
        unknown = f", and is not recorded for {rest:,} of them" if rest else ""
        yield f"The base pay was {_amounts(base)}{unknown}."
    elif paid[PaymentKind.BONUS]:
        yield "The base pay is not recorded."

    bonuses = paid[PaymentKind.BONUS]
    if not bonuses:
        return
    # A bonus of nothing has no row in the ledger. It is known by a batch that passed the person over.
    last_batch = cohort.study.batches.filter(kind=PaymentKind.BONUS).aggregate(at=Max("made_at"))["at"]
    unpaid = [visit for visit in analysed if visit.pk not in bonuses]
    without = [visit for visit in unpaid if not visit.pay_is_held]
    got_none = sum(visit.ended_at is not None and visit.ended_at <= last_batch for visit in without)
    amounts = list(bonuses.values())
    if got_none:
        amounts += [(Decimal(0), currency) for currency in {currency for _, currency in amounts}]
    remarks = _counted_phrases(
        (got_none, "got none"),
        (len(without) - got_none, "finished after the last were paid"),
        (len(unpaid) - len(without), "had their pay held"),
    )
    yield f"The bonus was {_amounts(amounts)}" + (f"; {listed(remarks)}." if remarks else ".")


def _amounts(amounts: Iterable[tuple[Decimal, str]]) -> str:
    by_currency = defaultdict(list)
    for amount, currency in amounts:
        by_currency[currency].append(amount)
    spans = [f"{_span(own, ',.2f')} {currency}" for currency, own in sorted(by_currency.items())]
    return listed(spans, "or")


# Words


def _were(number: int) -> str:
    return "was" if number == 1 else "were"


def _counted_phrases(*phrases: tuple[int, str]) -> list[str]:
    """Return each phrase after its number, leaving out those whose number is 0."""
    return [f"{number:,} {phrase}" for number, phrase in phrases if number]


def _span(values: Iterable[float | Decimal], spec: str = ",") -> str:
    """Return "2 to 5", or "2" if the values are all the same."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(format(value, spec) for value in (*ordered[:1], *ordered[-1:])))


def _shares(phrases: Iterable[str]) -> str:
    """Return the one phrase that all have, or else each with its number, the commonest first."""
    counts = Counter(phrases).most_common()
    if len(counts) == 1:
        return counts[0][0]
    return listed([f"{phrase} ({number:,})" for phrase, number in counts])


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{words} ({number:,})" for words, number in counts.items())
