"""The report's conclusion: at most three plain sentences, each with its scope, corrected for all the questions."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from models_engine.scoring.comparisons import holm
from models_engine.scoring.presentation import findings
from models_engine.scoring.presentation.effect_findings import (
    SureEffect,
    as_sentence,
    effect_sentence,
    no_effect_sentence,
    sure_effects,
    without_an_effect,
)
from models_engine.scoring.presentation.wording import listed, quoted, spaced
from models_engine.scoring.ranking import FALSE_CLAIMS, clear_after_holm
from models_engine.scoring.results import GroupReport, Judged, Measure, Pooled, Ranking, Results
from models_engine.scoring.scales import SCALES

MOST_SENTENCES = 3
MOST_NAMED = 3


class NamedPool(NamedTuple):
    block: str
    pool: Pooled
    judged: Judged
    """The pool's verdicts by the measure that has a clear one."""


@dataclass
class Conclusion:
    sentences: list[str]
    pools: list[NamedPool] = field(default_factory=list)
    effects: list[SureEffect] = field(default_factory=list)
    """The pools and effects that the sentences speak of, which the opening figure shows."""


class _Contest(NamedTuple):
    """A question's rankings, and whether each is still clear once the number of questions is allowed for."""

    group: GroupReport
    new: Ranking
    these: Ranking
    is_clear_for_new: bool
    is_clear_on_these: bool

    @property
    def is_clear(self) -> bool:
        return self.is_clear_for_new or self.is_clear_on_these


def conclusion(results: Results) -> Conclusion:
    if not results.groups:
        return Conclusion([findings.nothing_to_score(results)])
    effects = [claim for claim in sure_effects(results.groups) if claim.effect.was_set]
    if not any(group.contenders for group in results.groups):
        return _of_people_alone(results, effects)
    contests = _contests(results)
    if len(results.groups) == 1:
        found = Conclusion(findings.group_verdict(results.groups[0]))
    else:
        verdicts = [*_winners(results, contests), *_undecided(results, contests)]
        found = Conclusion(verdicts or ["There is no verdict on any question."])

    # The effect of a manipulation keeps its place. That of a property of the items gets what room is left.
    manipulations = [claim for claim in effects if claim.is_of_a_manipulation]
    room = max(MOST_SENTENCES - len(found.sentences) - len(manipulations[:1]), 0)
    found.pools = list(_pools_worth_naming(results, contests))[: min(room, 1)]
    more = [*(_pool_sentence(results, pool) for pool in found.pools), *_accuracy_correlation(results)]
    found.sentences += [*more, *_followers(results)][:room]
    if effects and len(found.sentences) < MOST_SENTENCES:
        found.effects.append((manipulations or effects)[0])
        found.sentences.append(_effect(results, found.effects[0]))
    return found


def _of_people_alone(results: Results, effects: list[SureEffect]) -> Conclusion:
    without = without_an_effect(results.groups, only_set=True)
    named = effects[: MOST_SENTENCES - bool(without)]
    sentences = [_effect(results, claim) for claim in named]
    if without:
        sentences.append(no_effect_sentence(without))
    if not sentences and any(effect.p is not None for group in results.groups for effect in group.effects):
        sentences.append("Allowing for the number of comparisons, no factor that was set has a sure effect.")
    if not sentences:
        sentences.append("No model does more than guess, and no factor can be tested.")
        if not any(group.answering for group in results.groups):
            sentences = ["No model answered, and no factor can be tested."]
        if len(results.groups) == 1:
            sentences += SCALES[results.groups[0].format].people_finding(results.groups[0])
    return Conclusion(sentences, effects=named)


def _contests(results: Results) -> list[_Contest]:
    ranked = [
        (group, group.ranking, group.ranking_on_these_items)
        for group in results.groups
        if group.ranking and group.ranking.first and group.ranking_on_these_items
    ]
    for_new = clear_after_holm([new for _, new, _ in ranked])
    on_these = clear_after_holm([these for _, _, these in ranked])
    return [_Contest(*own, for_new[place], on_these[place]) for place, own in enumerate(ranked)]


def lead_after(found: Conclusion, group: GroupReport) -> list[str]:
    """Return the sentences that open a question, less those that the conclusion has just said."""
    return [sentence for sentence in findings.group_lead(group) if sentence not in found.sentences]


def question_name(results: Results, group: GroupReport) -> str:
    """Return the group's title, without its block if the report has only one."""
    if group.question and not group.range and len({each.block for each in results.groups}) == 1:
        return spaced(group.question)
    return group.title


def _questions(results: Results, groups: list[GroupReport], joiner: str = "and") -> str:
    total = len(results.groups)
    if len(groups) == total:
        every = {
            "and": ("both questions", f"all {total} questions"),
            "or": ("either question", "any question"),
        }
        return every[joiner][total > 2]
    if len(groups) > MOST_NAMED:
        return f"{len(groups)} of the {total} questions"
    return listed([quoted(question_name(results, group)) for group in groups], joiner)


def _winners(results: Results, contests: list[_Contest]) -> Iterator[str]:
    won = [contest for contest in contests if contest.is_clear]
    by_claim: dict[str, list[_Contest]] = defaultdict(list)
    for contest in won:
        claim = "is clearly closest to people" if contest.new.leads else "predicts people"
        by_claim[f"{findings.with_family(contest.new)} {claim}"].append(contest)
    if len(by_claim) > MOST_NAMED:
        yield _tally(results, won)
    elif won:
        yield (
            "; ".join(
                f"{claim} {_where_and_for_what(results, own)}{findings.narrowly([each.new for each in own])}"
                for claim, own in by_claim.items()
            )
            + "."
        )


def _where_and_for_what(results: Results, won: list[_Contest]) -> str:
    """Return the questions that one model has won, with the scope of each win."""
    on_these = [contest.group for contest in won if contest.is_clear_on_these]
    for_new = [contest.group for contest in won if contest.is_clear_for_new]
    if not on_these:
        return f"on {_questions(results, for_new)}, for new items like these"
    clause = f"on {_questions(results, on_these)}, for these items"
    if len(for_new) == len(on_these) == len(won):
        return f"{clause} and for new ones like them"
    return f"{clause}, and on {_questions(results, for_new)} for new ones like them" if for_new else clause


def _tally(results: Results, won: list[_Contest]) -> str:
    times = Counter(contest.new.first for contest in won)
    for_new = sum(contest.is_clear_for_new for contest in won)
    winners = listed([f"{model} on {wins}" for model, wins in times.most_common()])
    return (
        f"Of the {len(results.groups)} questions, the model that clearly does best is {winners}; "
        f"that is shown for new items on {for_new or 'none'} of them, and otherwise for these items."
    )


def _undecided(results: Results, contests: list[_Contest]) -> Iterator[str]:
    left = [contest for contest in contests if not contest.is_clear]
    groups = [contest.group for contest in left]
    if not left:
        return
    if len(left) == 1:
        sentence = f"On {_questions(results, groups)}, {_why_undecided(left[0])}"
    else:
        claim = (
            "is clearly closest to people"
            if any(each.new.leads for each in left)
            else "clearly predicts people"
        )
        if not any(contest.new.beats_line for contest in left):
            claim = "is shown to beat a prediction that knows nothing of the items"
        sentence = f"No model {claim} on {_questions(results, groups, 'or')}"
        if any(each.new.verdict.clear or each.these.verdict.clear for each in left):
            sentence += ", once the number of questions is allowed for"
    yield sentence + "."


def _why_undecided(contest: _Contest) -> str:
    new, line = contest.new, SCALES[contest.group.format].line
    if not new.beats_line:
        return f"no model is shown to beat {line}"
    if new.doubts:
        return "no winner can be named"
    if new.verdict.clear or contest.these.verdict.clear:
        return f"{new.first} leads, but not clearly once the number of questions is allowed for"
    rivals = findings.rivals_not_beaten(new, contest.these) or [line]
    return f"these data cannot tell {new.first} from {listed(rivals, 'or')}"


def _followers(results: Results) -> Iterator[str]:
    tested = [(group, group.people_by_model) for group in results.groups if group.people_by_model]
    corrected = holm([people.p for _, people in tested])
    differing = [
        group
        for (group, people), p in zip(tested, corrected, strict=True)
        if people.differ and p < FALSE_CLAIMS
    ]
    if len(results.groups) == 1:
        yield from findings.followers(results.groups[0])
    elif differing:
        yield f"On {_questions(results, differing)}, people differ in which model they follow."


def _accuracy_correlation(results: Results) -> Iterator[str]:
    """Yield a sentence if, on a report's only question, the closest model is right and wrong where people are."""
    group = results.groups[0]
    closest = group.verdict.closest if group.verdict and len(results.groups) == 1 else None
    if closest and group.models[closest].get("accuracy_correlation", Measure()).sign > 0:
        yield f"From item to item, the accuracy of {closest} rises and falls with people’s."


def _pools_worth_naming(results: Results, contests: list[_Contest]) -> Iterator[NamedPool]:
    """Yield the pools that have a clear winner, unless it has clearly won each of their questions."""
    winners = {(each.group.block, each.group.question): each.new.first for each in contests if each.is_clear}
    pools = [(block.block, pool) for block in results.blocks for pool in block.pooled]
    for block, pool in pools:
        for judged in filter(None, [pool, pool.by_rmse]):
            sure = [own for own in (judged.ranking, judged.ranking_on_these_items) if _holds(own, len(pools))]
            if sure and sure[0]:
                if any(winners.get((block, question)) != sure[0].first for question in pool.questions):
                    yield NamedPool(block, pool, judged)
                break


def _holds(ranking: Ranking | None, pools: int) -> bool:
    """Return whether a pool's verdict is clear after Bonferroni's correction for the number of pools."""
    return bool(ranking and ranking.leads and ranking.p is not None and ranking.p * pools <= FALSE_CLAIMS)


def _pool_sentence(results: Results, named: NamedPool) -> str:
    pools = sum(len(block.pooled) for block in results.blocks)
    groups = [
        group
        for group in results.groups
        if group.block == named.block
        and group.question in named.pool.questions
        and group.range == named.pool.range
    ]
    ranking = named.judged.ranking
    assert ranking is not None
    claim = (
        "correlates clearly best with people"
        if named.judged is named.pool
        else "is clearly nearest to people’s mean answers"
    )
    scope = "for new items like these" if _holds(ranking, pools) else "for these items"
    sentence = (
        f"Over {_questions(results, groups)} together, {findings.with_family(ranking)} {claim}, {scope}"
    )
    if named.judged is not named.pool and named.pool.measures_disagree:
        sentence += f", though {next(iter(named.pool.models))} has the highest correlation"
    return sentence + "."


def _effect(results: Results, claim: SureEffect) -> str:
    where = f"on {quoted(question_name(results, claim.group))}, " if len(results.groups) > 1 else ""
    return as_sentence(where + effect_sentence(claim))
