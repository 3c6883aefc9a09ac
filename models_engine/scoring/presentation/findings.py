"""The report's opening sentences. They claim no more than the intervals allow."""

from collections import Counter

from models_engine.scoring.presentation.glossary import in_a_sentence
from models_engine.scoring.presentation.wording import count, listed, stated
from models_engine.scoring.ranking import clear_after_holm
from models_engine.scoring.results import BlockReport, GroupReport, Ranking, Results, Standing, group_title
from models_engine.scoring.scales import SCALES

SIMULATED = "These participants are simulated. Nothing in this report is evidence about people."
MEANS_ONLY = (
    "The table holds only means. So intervals resample only the items, or their clusters, and not the people; "
    "and there is no ceiling, nor a verdict on these items alone."
)
_EQUIVALENCE = {
    "as accurate": "it is as accurate as people, to within {margin:g}",
    "more accurate": "it is more accurate than people",
    "less accurate": "it is less accurate than people",
    "undecided": "whether it is as accurate as people, to within {margin:g}, is undecided",
}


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


def overall_findings(results: Results) -> list[str]:
    people = results.participation
    if not (people.counted or people.responses):
        waiting = f" ({people.unfinished:,} unfinished, {people.excluded:,} excluded)"
        detail = waiting if people.unfinished or people.excluded else ""
        return [f"There is nothing to score yet: no participant has finished and been counted{detail}."]
    if not results.groups:
        return [
            "There is nothing to score: no counted response with the role task has an answer that is scored."
        ]
    blocks = [_block_finding(block) for block in results.blocks if block.ranking_on_these_items]
    blocks += [
        f"{group_title(each.block, each.question, each.range)}: the correlation of these people’s means with those of "
        f"{each.source} is {stated(each.correlation)}."
        for each in results.replications
    ]
    return [*_tally(results), *blocks, *_unscored(results), *([MEANS_ONLY] if people.means_only else [])]


def group_finding(group: GroupReport, margin: float) -> list[str]:
    """Return the group's verdict in words, and then the sentences that give its figures."""
    scale, ranking = SCALES[group.format], group.ranking
    if not group.answering:
        return ["No model answered.", *scale.people_finding(group), *group.notes]
    if ranking is None or group.ranking_on_these_items is None:
        return ["There is no verdict.", *group.notes]
    if ranking.first is None:
        model = group.answering[0].model
        reason = group.models[model][ranking.by].reason or f"{model} only guesses"
        return [f"The models cannot be ranked: {reason}.", *scale.people_finding(group), *group.notes]
    best = next(standing for standing in group.ranked if standing.model == ranking.first)
    tied = [
        standing.model
        for standing in group.ranked
        if standing.rank == best.rank and standing.model in ranking.leads
    ]
    measure = in_a_sentence(ranking.by)
    sentences = _verdict(ranking, group.ranking_on_these_items, measure, scale.line, tied)
    sentences += scale.closeness(group, best)
    # Calibration turns a model that knows nothing into a guess, whose accuracy is not the model's.
    if best.equivalence and ranking.beats_line:
        sentences.append(_equivalence(group, best, margin, ranking.only_on))
    sentences += _abstentions(group)
    if group.participants == 1:
        sentences.append("With one participant, this says nothing of people in general.")
    if group.items < 5:
        sentences.append(f"With {count(group.items, 'item')}, this says nothing of other items.")
    return [*sentences, *group.notes]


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


def _verdict(new: Ranking, these: Ranking, measure: str, line: str, tied: list[str]) -> list[str]:
    """Return the strongest claim that holds, with its scope. It says "clearly" only if a verdict is clear."""
    first = new.first or ""
    if not new.beats_line:
        return [*_line_not_beaten(new, these, measure, line), *new.doubts]
    if new.doubts:
        return [f"{first} ranks first, but no winner can be named.", *new.doubts]
    if tied:
        return [f"{listed([first, *tied])} tie as closest to people.", f"What follows is about {first}."]

    who = f"{first}, of one family with {listed(new.family)}," if new.family else first
    if new.verdict.clear and these.verdict.clear:
        scope = f"on {_these(new)} and on new ones like them"
    elif new.verdict.clear:
        scope = f"on new {new.units.partition(' ')[2]} like these"
    else:
        scope = f"on {_these(new)}"
    is_clear = new.verdict.clear or these.verdict.clear
    # What it may not be told from is judged in the narrowest scope that has intervals and is not clear.
    open_scope = these if not these.verdict.clear and _has_intervals(these) else new
    unsure = [model for model, lead in open_scope.leads.items() if not open_scope.is_surely_ahead(lead)]
    from_whom = listed(unsure or [line], "or")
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
    rival = next(iter(unsure or new.leads), None)
    return [*sentences, _gap(new, these, measure, rival, line)]


def _line_not_beaten(new: Ranking, these: Ranking, measure: str, line: str) -> list[str]:
    if new.leads:
        claim = f"No model is closest to people: not even the best, {new.first}, is shown to beat {line}."
    else:
        claim = f"{new.first} does not predict people better than {line}, as far as these data show."
    sentences = [claim, _gap(new, these, measure, None, line)]
    if these.over_baseline and these.is_surely_ahead(these.over_baseline):
        sentences.append(
            f"But on {new.units}, a model that knew nothing of them could be as far ahead by luck."
        )
    return sentences


def _gap(new: Ranking, these: Ranking, measure: str, rival: str | None, line: str) -> str:
    """Return a sentence on the first model's lead over a rival, or else over the line, in each scope."""
    for_new, on_these = (scope.leads[rival] if rival else scope.over_baseline for scope in (new, these))
    assert for_new is not None
    assert on_these is not None
    gaps = [f"by {stated(on_these)} on {_these(new)}"] if _has_intervals(these) or new.only_on else []
    if not new.only_on:
        gaps.append(f"by {stated(for_new)} for new ones" if gaps else f"by {stated(for_new)}")
    return f"Its {measure} differs from {f'that of {rival}' if rival else 'that line'} {', and '.join(gaps)}."


def _has_intervals(ranking: Ranking) -> bool:
    return ranking.over_baseline is not None and ranking.over_baseline.low is not None


def _these(ranking: Ranking) -> str:
    """Return a phrase such as "these 8 scenarios" or "this scenario"."""
    number, _, noun = ranking.units.partition(" ")
    return f"this {noun}" if number == "1" else f"these {ranking.units}"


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
