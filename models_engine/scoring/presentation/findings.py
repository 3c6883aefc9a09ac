"""The report's findings in full, question by question. They claim no more than the intervals allow."""

from collections import Counter
from collections.abc import Iterator, Sequence

from models_engine.scoring.presentation.effect_findings import (
    as_sentence,
    effect_findings,
    effect_sentence,
    sure_effects,
)
from models_engine.scoring.presentation.glossary import in_a_sentence
from models_engine.scoring.presentation.wording import count, listed, spaced, stated, these_units
from models_engine.scoring.ranking import clear_after_holm
from models_engine.scoring.results import (
    BlockReport,
    GroupReport,
    Judged,
    Pooled,
    Ranking,
    Results,
    Standing,
    group_title,
)
from models_engine.scoring.scales import SCALES

SIMULATED = "These participants are simulated. Nothing in this report is evidence about people."
MEANS_ONLY = (
    "The table holds only means. So intervals resample only the items, or their clusters, and not the people; "
    "and there is no ceiling, nor a verdict on these items alone."
)
ONE_PARTICIPANT = "With one participant, this says nothing of people in general."
MOST_EFFECTS_IN_LEAD = 2
_EQUIVALENCE = {
    "as accurate": "it is as accurate as people, to within {margin:g}",
    "more accurate": "it is more accurate than people",
    "less accurate": "it is less accurate than people",
    "undecided": "whether it is as accurate as people, to within {margin:g}, is undecided",
}

# A lead can be sure and yet too small to matter.
NARROW_LEAD = 0.02


def findings(results: Results) -> list[str]:
    by_group = [
        " ".join([f"{group.title}.", *group_finding(group, results.margin)]) for group in results.groups
    ]
    return [*filter(None, [caution(results)]), *overall_findings(results), *by_group, *results.notes]


def caution(results: Results) -> str:
    """Return what a reader must know first, such as that these are not the study's own people."""
    cautions = [results.caution] if results.caution else []
    if source := results.provenance.source:
        cautions.append(f"These answers were not collected by this study. They were imported from {source}.")
    elif results.simulated:
        cautions.append(SIMULATED)
    return " ".join(cautions)


def nothing_to_score(results: Results) -> str:
    people = results.participation
    if people.counted or people.responses:
        return (
            "There is nothing to score: no counted response with the role task has an answer that is scored."
        )
    waiting = f" ({people.unfinished:,} unfinished, {people.excluded:,} excluded)"
    detail = waiting if people.unfinished or people.excluded else ""
    return f"There is nothing to score yet: no participant has finished and been counted{detail}."


def overall_findings(results: Results) -> list[str]:
    if not results.groups:
        return [nothing_to_score(results)]
    return [*across_questions(results), *replication_findings(results), *limits(results)]


def across_questions(results: Results) -> list[str]:
    """Return the tally of winners, and the findings on whole blocks and on pooled questions."""
    blocks = [_block_finding(block) for block in results.blocks if block.ranking_on_these_items]
    pools = [_pool_finding(block, pool) for block in results.blocks for pool in block.pooled]
    return [*_tally(results), *blocks, *filter(None, pools)]


def replication_findings(results: Results) -> list[str]:
    return [
        f"{group_title(each.block, each.question, each.range)}: the correlation of these people’s means with those of "
        f"{each.source} is {stated(each.correlation)}."
        for each in results.replications
    ]


def limits(results: Results) -> list[str]:
    """Return sentences on the models that were not scored, and on what a table of means cannot tell."""
    if not results.groups:
        return []
    return [*_unscored(results), *([MEANS_ONLY] if results.participation.means_only else [])]


def group_verdict(group: GroupReport) -> list[str]:
    """Return the strongest claim about the group's models that holds, with its scope and without figures."""
    ranking = group.ranking
    if not group.answering:
        return ["No model answered."]
    if ranking is None or group.ranking_on_these_items is None:
        return ["There is no verdict."]
    if ranking.first is None:
        model = group.answering[0].model
        reason = group.models[model][ranking.by].reason or f"{model} only guesses"
        return [f"The models cannot be ranked: {reason}."]
    these = group.ranking_on_these_items
    first, *rest = _claim(ranking, these, SCALES[group.format].line, _tied(group, ranking))
    if ranking.has_sure_lead or these.has_sure_lead:
        first = f"{first.removesuffix('.')}{narrowly([ranking])}."
    return [first, *rest]


def narrowly(rankings: Sequence[Ranking]) -> str:
    """Return a clause on the rivals whose correlations are all but the first model's, or "" if there are none."""
    close = [
        {model for model, lead in ranking.leads.items() if abs(lead.value or 0) < NARROW_LEAD}
        if ranking.by == "correlation"
        else set()
        for ranking in rankings
    ]
    everywhere = sorted(set.intersection(*close))
    return f", though it leads {listed(everywhere)} by very little" if everywhere else ""


def group_finding(group: GroupReport, margin: float) -> list[str]:
    """Return the group's verdict and effects in words, with the sentences that give their figures."""
    scale, ranking, these = SCALES[group.format], group.ranking, group.ranking_on_these_items
    effects = effect_findings(group)
    if not group.answering:
        return [*(effects or group_verdict(group)), *scale.people_finding(group), *group.notes]
    if ranking is None or these is None:
        return [*group_verdict(group), *group.notes]
    if ranking.first is None:
        return [*group_verdict(group), *scale.people_finding(group), *effects, *group.notes]
    best = next(standing for standing in group.ranked if standing.model == ranking.first)
    sentences = _verdict(ranking, these, in_a_sentence(ranking.by), scale.line, _tied(group, ranking))
    sentences += scale.closeness(group, best)
    # Calibration turns a model that knows nothing into a guess, whose accuracy is not the model's.
    if best.equivalence and ranking.beats_line:
        sentences.append(_equivalence(group, best, margin, ranking.only_on))
    return [*sentences, *effects, *followers(group), *unexplained(group), *group_limits(group)]


def group_lead(group: GroupReport) -> list[str]:
    """Return the few sentences that open a question: its verdict, and what people surely show."""
    if not group.answering:
        return effect_findings(group) or SCALES[group.format].people_finding(group)
    effects = [as_sentence(effect_sentence(claim)) for claim in sure_effects([group])[:MOST_EFFECTS_IN_LEAD]]
    return [*group_verdict(group), *effects, *followers(group), *unexplained(group)]


def report_notes(results: Results) -> list[str]:
    """Return what must stay in view beside the conclusion."""
    scored = {standing.model for group in results.groups for standing in group.answering}
    noted = [
        f"{model}: {run.note.rstrip('.')}."
        for model, run in results.provenance.runs.items()
        if run.note and model in scored
    ]
    of_runs = [" ".join(noted)] if noted else []
    alone = [ONE_PARTICIPANT] if results.participation.counted == 1 and results.groups else []
    return [*alone, *replication_findings(results), *limits(results), *of_runs, *results.notes]


def group_limits(group: GroupReport) -> list[str]:
    """Return what a reader must know before trusting the group's verdict."""
    sentences = _abstentions(group)
    if group.participants == 1:
        sentences.append(ONE_PARTICIPANT)
    if group.items < 5:
        sentences.append(f"With {count(group.items, 'item')}, this says nothing of other items.")
    return [*sentences, *group.notes]


def followers(group: GroupReport) -> Iterator[str]:
    people = group.people_by_model
    if people and people.differ:
        most_first = [f"{model} for {own:,}" for model, own in Counter(people.counts).most_common() if own]
        yield f"People differ in which model they follow: the closest is {listed(most_first)} of them."


def unexplained(group: GroupReport) -> Iterator[str]:
    if group.unexplained_items:
        items = count(group.unexplained_items, "item")
        yield f"On {items}, every model that answered misses by more than people’s sampling error."


def _tied(group: GroupReport, ranking: Ranking) -> list[str]:
    return [
        standing.model for standing in group.ranked if standing.rank == 1 and standing.model in ranking.leads
    ]


def _abstentions(group: GroupReport) -> list[str]:
    partial = [f"{own.model} predicted {own.responses:,}" for own in group.contenders if own.on_answered]
    if not partial:
        return []
    return [f"Of {count(group.responses, 'response')}, {listed(partial)}; an abstention ranks as a guess."]


def _block_finding(block: BlockReport) -> str:
    new, these = block.ranking, block.ranking_on_these_items
    if new is None or these is None or new.first is None:
        return f"{block.title}. The models cannot be ranked: they only guess."
    measure = f"{in_a_sentence(new.by)}, summed over a trial's questions,"
    return " ".join(
        [f"{block.title}.", *_verdict(new, these, measure, SCALES["choice"].line, []), *block.notes]
    )


def _pool_finding(block: BlockReport, pool: Pooled) -> str:
    def by_one_measure(judged: Judged | None, line: str) -> list[str]:
        new, these = (judged.ranking, judged.ranking_on_these_items) if judged else (None, None)
        if new is None or these is None or new.first is None:
            return []
        measure = in_a_sentence(new.by)
        claim, *rest = _verdict(new, these, measure, line, [])
        return [f"By {measure}: {claim}", *rest]

    sentences = by_one_measure(pool, "a correlation of 0") + by_one_measure(
        pool.by_rmse, "people's overall mean"
    )
    return " ".join([f"{pool_title(block.block, pool)}.", *sentences]) if sentences else ""


def pool_title(block: str, pool: Pooled) -> str:
    return group_title(block, f"{listed([spaced(name) for name in pool.questions])} together", pool.range)


def _verdict(new: Ranking, these: Ranking, measure: str, line: str, tied: list[str]) -> list[str]:
    """Return the claim, and a sentence with the lead that it rests on."""
    claim = _claim(new, these, line, tied)
    if not new.beats_line:
        return [claim[0], _gap(new, these, measure, None, line), *claim[1:]]
    if new.doubts:
        return claim
    if tied:
        return [*claim, f"What follows is about {new.first}."]
    rival = next(iter(rivals_not_beaten(new, these) or new.leads), None)
    return [*claim, _gap(new, these, measure, rival, line)]


def _claim(new: Ranking, these: Ranking, line: str, tied: list[str]) -> list[str]:
    """Return the strongest claim that holds, with its scope. It says "clearly" only if a verdict is clear."""
    first = new.first or ""
    if not new.beats_line:
        return [*_line_not_beaten(new, these, line), *new.doubts]
    if new.doubts:
        return [f"{first} ranks first, but no winner can be named.", *new.doubts]
    if tied:
        return [f"{listed([first, *tied])} tie as closest to people."]

    who = with_family(new)
    if new.verdict.clear and these.verdict.clear:
        scope = f"on {these_units(new)} and on new ones like them"
    elif new.verdict.clear:
        scope = f"on new {new.units.partition(' ')[2]} like these"
    else:
        scope = f"on {these_units(new)}"
    is_clear = new.verdict.clear or these.verdict.clear
    from_whom = listed(rivals_not_beaten(new, these) or [line], "or")
    if not new.leads:
        sentences = [f"{who} predicts people {scope}."]
    elif new.verdict.clear:
        sentences = [f"{who} is closest to people, and clearly so, {scope}."]
    elif is_clear:
        sentences = [f"{who} is clearly closest to people {scope}."]
    else:
        sentences = [f"{who} is closest to people, but these data cannot tell it from {from_whom}."]
    if (is_clear or not new.leads) and not new.verdict.clear and not new.only_on:
        sentences.append(f"For new ones, these data cannot tell it from {from_whom}.")
    return sentences


def with_family(ranking: Ranking) -> str:
    """Return the first model's name, with the variants of it that it need not beat."""
    return (
        f"{ranking.first}, of one family with {listed(ranking.family)},"
        if ranking.family
        else ranking.first or ""
    )


def rivals_not_beaten(new: Ranking, these: Ranking) -> list[str]:
    """Return the models that the first cannot be told from, in the narrowest scope that has intervals and is open."""
    open_scope = these if not these.verdict.clear and _has_intervals(these) else new
    return [model for model, lead in open_scope.leads.items() if not open_scope.is_surely_ahead(lead)]


def _line_not_beaten(new: Ranking, these: Ranking, line: str) -> list[str]:
    if new.leads:
        sentences = [
            f"No model is closest to people: not even the best, {new.first}, is shown to beat {line}."
        ]
    else:
        sentences = [f"{new.first} does not predict people better than {line}, as far as these data show."]
    if these.over_baseline and these.is_surely_ahead(these.over_baseline):
        sentences.append(
            f"It is ahead on {new.units}, but a model that knew nothing of them could be as far ahead by luck."
        )
    return sentences


def _gap(new: Ranking, these: Ranking, measure: str, rival: str | None, line: str) -> str:
    """Return a sentence on the first model's lead over a rival, or else over the line, in each scope."""
    for_new, on_these = (scope.leads[rival] if rival else scope.over_baseline for scope in (new, these))
    assert for_new is not None
    assert on_these is not None
    gaps = [f"by {stated(on_these)} on {these_units(new)}"] if _has_intervals(these) or new.only_on else []
    if not new.only_on:
        gaps.append(f"by {stated(for_new)} for new ones" if gaps else f"by {stated(for_new)}")
    return f"Its {measure} differs from {f'that of {rival}' if rival else 'that line'} {', and '.join(gaps)}."


def _has_intervals(ranking: Ranking) -> bool:
    return ranking.over_baseline is not None and ranking.over_baseline.low is not None


def _equivalence(group: GroupReport, best: Standing, margin: float, only_on: str) -> str:
    """Return a sentence on whether the model is as accurate as people, with the interval that decides it."""
    assert best.equivalence is not None
    gap = stated(group.models[best.model]["accuracy_less_people"])
    if best.equivalence.verdict == "as accurate":
        gap = stated(best.equivalence.difference, 90)
    verdict = _EQUIVALENCE[best.equivalence.verdict].format(margin=margin)
    scope = f" on these {only_on}" if only_on else ""
    return f"Once it is calibrated, {verdict}{scope}: the difference is {gap}."


def _unscored(results: Results) -> list[str]:
    scored = {standing.model for group in results.groups for standing in group.answering}
    notes = {model: run.note for model, run in results.provenance.runs.items()}
    return [
        f"{model}: {notes[model]}"
        if notes.get(model)
        else f"{model} is not scored: it predicted no counted response."
        for model in results.models
        if model not in scored
    ]


def _tally(results: Results) -> list[str]:
    """Return a sentence that counts each model's wins over the groups, corrected for the number of groups."""
    contested = [
        (group.ranking, group.ranking_on_these_items)
        for group in results.groups
        if group.ranking and group.ranking.leads and group.ranking_on_these_items
    ]
    if len(contested) < 2:
        return []
    clear_for_new, clear_on_these = (clear_after_holm(scope) for scope in zip(*contested, strict=True))
    won, for_new, on_these = Counter[str](), Counter[str](), Counter[str]()
    for (new, _), is_for_new, is_on_these in zip(contested, clear_for_new, clear_on_these, strict=True):
        if new.verdict.closest and not new.doubts and all(map(new.is_ahead, new.leads.values())):
            won[new.verdict.closest] += 1
            for_new[new.verdict.closest] += is_for_new
            on_these[new.verdict.closest] += is_on_these
    if not won:
        return []

    sentences = [
        f"Of {len(contested)} groups of questions, the model closest to people is "
        f"{listed([f'{model} in {times}' for model, times in won.most_common()])}."
    ]
    claims = []
    for scope, clear in (("on these items", on_these), ("for new items", for_new)):
        if named := [f"{model} in {times}" for model, times in clear.most_common() if times]:
            claims.append(f"{scope} it is clearly {listed(named)}")
    sentences.append(f"Allowing for the number of groups, {'; and '.join(claims) or 'no lead is sure'}.")
    return [" ".join(sentences)]
