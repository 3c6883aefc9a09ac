"""The report's opening sentences. They claim no more than the intervals allow."""

from collections import Counter

from models_engine.scoring.presentation.wording import count, listed, stated
from models_engine.scoring.results import GroupReport, Measure, Results, Standing

SIMULATED = "These participants are simulated. Nothing in this report is evidence about people."
_VERDICTS = {
    "as accurate": "It is as accurate as people, to within {margin:g}",
    "more accurate": "It is more accurate than people",
    "less accurate": "It is less accurate than people",
    "undecided": "Whether it is as accurate as people, to within {margin:g}, is undecided",
}


def findings(results: Results) -> list[str]:
    by_group = [
        " ".join([f"{group.title}.", *group_finding(group, results.margin)]) for group in results.groups
    ]
    return [*[SIMULATED] * results.simulated, *overall_findings(results), *by_group, *results.notes]


def overall_findings(results: Results) -> list[str]:
    people = results.participation
    if not people.counted:
        waiting = f" ({people.unfinished:,} unfinished, {people.excluded:,} excluded)"
        detail = waiting if people.unfinished or people.excluded else ""
        return [f"There is nothing to score yet: no participant has finished and been counted{detail}."]
    if not results.groups:
        return ["There is nothing to score: no counted response is a choice or a number with the role task."]
    return [*_tally(results), *_by_block(results), *_unscored(results)]


def _by_block(results: Results) -> list[str]:
    sentences = []
    for block in results.blocks:
        best = block.models[0]
        leads = {pair.second: pair.measures["log_loss"] for pair in block.differences if pair.first == best}
        if leads:
            rivals = [model for model in block.models[1:] if model not in leads or leads[model].sign >= 0]
            sureness = (
                f"but these data cannot tell it from {listed(rivals, 'or')}" if rivals else "and clearly so"
            )
            next_best = max(leads, key=lambda model: (model in rivals, leads[model].value))
            sentences.append(
                f"{block.title}: {best} ranks first, {sureness}. Its log loss, summed over a trial's "
                f"questions, differs from that of {next_best} by {stated(leads[next_best])}."
                + "".join(f" {note}" for note in block.notes)
            )
    return sentences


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
    contested = [group for group in results.groups if len(group.ranked) > 1]
    if len(contested) < 2:
        return []
    wins = Counter(
        group.ranked[0].model
        for group in contested
        if all(lead.value is not None and lead.value < -1e-12 for lead in _leads(group).values())
    )
    clear = Counter(group.ranked[0].model for group in contested if not _rivals(group))
    tallies = [
        f"{model} in {times} ({f'clearly in {clear[model]}' if clear[model] else 'never clearly'})"
        for model, times in wins.most_common()
    ]
    return [
        f"Of {len(contested)} groups of questions, the model closest to people is {listed(tallies)}."
    ] * bool(wins)


def group_finding(group: GroupReport, margin: float) -> list[str]:
    """The verdict in words, then the sentences that give its figures."""
    if not group.answering:
        key = "accuracy" if group.is_choice else "rmse"
        name = "accuracy" if group.is_choice else "RMSE"
        return ["No model answered.", f"People's {name} is {stated(group.humans[key])}."]
    if not group.ranked:
        reason = group.models[group.answering[0].model][group.ranked_by].reason
        return [f"The models cannot be ranked: {reason}."]
    best = group.ranked[0]
    sentences = [*_ranking(group), *_worse_than_guessing(group, best), _closeness(group, best)]
    if best.equivalence:
        verdict = _VERDICTS[best.equivalence.verdict].format(margin=margin)
        # Each verdict is given with the interval that decides it.
        gap = stated(group.models[best.model]["accuracy_less_people"])
        if best.equivalence.verdict == "as accurate":
            gap = stated(best.equivalence.difference, 90)
        sentences.append(f"{verdict}: the difference is {gap}.")
    sentences += _single_answers(group, best)
    if best.humans is not None:
        sentences.append(f"It predicted only {best.responses:,} of {count(group.responses, 'response')}.")
    if group.participants == 1:
        sentences.append("With one participant, this says nothing of people in general.")
    if best.items < 5:
        sentences.append(f"With {count(best.items, 'item')}, this says nothing of other items.")
    return [*sentences, *group.notes]


def _leads(group: GroupReport) -> dict[str, Measure]:
    """The closest model's loss less each other model's."""
    best = group.ranked[0].model
    return {pair.second: pair.measures[group.ranked_by] for pair in group.differences if pair.first == best}


def _rivals(group: GroupReport) -> list[str]:
    return [model for model, lead in _leads(group).items() if lead.sign >= 0]


def _ranking(group: GroupReport) -> list[str]:
    best, leads, rivals = group.ranked[0].model, _leads(group), _rivals(group)
    if not leads:
        return [f"Only {best} answered."]
    if apart := [model for model in rivals if leads[model].value is None]:
        why = leads[apart[0]].reason
        return [f"{best} is listed first, but cannot be compared with {listed(apart, 'or')}: {why}."]
    if len(tied := [standing.model for standing in group.ranked if standing.rank == 1]) > 1:
        return [f"{listed(tied)} tie as closest to people.", f"What follows is about {best}."]
    if ahead := [model for model in rivals if (leads[model].value or 0) > 1e-12]:
        return [
            f"{best} ranks first, but {listed(ahead)} came closer to people on the items that both answered."
        ]
    name = "log loss" if group.is_choice else "RMSE to people"
    next_best = (rivals or list(leads))[0]
    sureness = f"but these data cannot tell it from {listed(rivals, 'or')}" if rivals else "and clearly so"
    return [
        f"{best} is closest to people, {sureness}.",
        f"Its {name} differs from that of {next_best} by {stated(leads[next_best])}.",
    ]


def _closeness(group: GroupReport, best: Standing) -> str:
    own, people = group.models[best.model], best.humans or group.humans
    if not group.is_choice:
        others = people["rmse_to_people"]
        reference = "" if others.value is None else f", and the mean of the other people by {stated(others)}"
        return f"It misses a person's answer by {stated(own['rmse_to_people'])}{reference}."
    sentence, ceiling = f"Its agreement with people is {stated(own['agreement'])}", people["ceiling_lower"]
    if ceiling.value is None:
        return f"{sentence}; there is no ceiling, as {ceiling.reason}."
    place = {-1: "short of", 0: "which these data cannot tell from", 1: "above"}
    return (
        f"{sentence}, {place[own['agreement_less_ceiling'].sign]} "
        f"the {stated(ceiling)} with which other people predict a person."
    )


def _single_answers(group: GroupReport, best: Standing) -> list[str]:
    """Log loss is harsh on a model that gives no probabilities, however often it agrees."""
    gaps = {
        pair.second: pair.measures.get("agreement") for pair in group.differences if pair.first == best.model
    }
    return [
        f"{other.model} agrees with people more often, at {stated(group.models[other.model]['agreement'])}, but "
        "gives single answers, which log loss punishes. Judge it by agreement."
        for other in group.ranked[1:]
        if not other.gives_probabilities and (gap := gaps.get(other.model)) and (gap.value or 0) < -1e-12
    ][:1]


def _worse_than_guessing(group: GroupReport, best: Standing) -> list[str]:
    """The closest of several poor models is still a poor model."""
    guessing = group.chance.get("log_loss")
    if not guessing or best.humans is not None:
        return []
    loss = group.models[best.model]["log_loss"]
    if loss.low is None or guessing.high is None or loss.low <= guessing.high + 1e-9:
        return []
    why = "" if best.gives_probabilities else ", as it gives one answer and no probabilities"
    return [f"Even so, its log loss is worse than guessing's{why}."]
