"""The methods paragraph: what a paper needs to say, for somebody else to get the same figures."""

import json

from models_engine.scoring.presentation.score_tables import has_truths
from models_engine.scoring.presentation.wording import count, listed, spaced
from models_engine.scoring.results import Results, RunInfo
from models_engine.scoring.scales import SCALES


def methods(results: Results, *, with_those_left_out: bool = True) -> list[str]:
    parts = [
        _participants(results, with_those_left_out),
        _models(results),
        _rankings(results),
        _further_measures(results),
        _effects(results),
        _intervals(results),
        _versions(results),
    ]
    return [part for part in parts if part]


def _participants(results: Results, with_those_left_out: bool) -> str:
    people = results.participation
    if people.means_only:
        return f"We scored the means of {count(people.responses, 'item')}, without the answers behind them."
    if people.unattributed:
        return f"We scored {count(people.responses, 'response')} that do not say who gave them."
    who = count(people.counted, "simulated participant" if results.simulated else "participant")
    scored = f"We scored {count(people.responses, 'response')} from {who}"
    if with_those_left_out:
        scored += (
            f", leaving out the answers of {people.unfinished:,} who declined or did not finish, and of "
            f"{people.excluded:,} who {'was' if people.excluded == 1 else 'were'} excluded"
        )
    sentences = [f"{scored}."]
    if people.failed_attention is not None:
        sentences.append(f"Of those counted, {people.failed_attention:,} failed an attention check.")
    if people.skipped:
        sentences.append(f"Empty answers ({people.skipped:,}) were left out.")
    if people.timed_out:
        sentences.append(f"Questions that were not answered in time ({people.timed_out:,}) were left out.")
    if people.page_failed:
        sentences.append(f"Questions on a page that failed ({people.page_failed:,}) were left out.")
    if people.repeats:
        sentences.append(
            f"Where a participant met an item again ({people.repeats:,}), the first answer counts."
        )
    return " ".join(sentences)


def _models(results: Results) -> str:
    if not results.models:
        return ""
    runs = results.provenance.runs
    described = [f"{model} ({_run(runs[model])})" if model in runs else model for model in results.models]
    text = (
        f"Predictions came from {listed(described)}. A prediction yoked to a participant was compared with that "
        "participant. In the ranking, an abstention counted as a guess."
    )
    outside = [model for model in results.models if not results.is_blind(model)]
    if outside and any(map(has_truths, results.groups)):
        text += f" Blindness to the truths was not enforced for {listed(outside)}."
    return text


def _rankings(results: Results) -> str:
    used = dict.fromkeys(
        SCALES[group.format].method for group in results.groups if group.ranking_on_these_items
    )
    if not (used and results.models):
        return ""
    sentences = list(used)
    if factors := dict.fromkeys(spaced(name) for group in results.groups for name in group.split_by):
        sentences.append(
            f"Where people or a model answered differently by {listed(list(factors), 'or')}, each item was scored "
            "apart at each level, and its levels were resampled together."
        )
    sentences.append(
        "A model was called clearly closest only if the 95% interval of its difference from each other model, and "
        "from the line to beat, excluded 0. This was judged for new items, resampling participants and at least five "
        "clusters of items; and for these items, resampling participants alone, where the model also had to follow "
        "people better than its own predictions would if shuffled. The conclusion over questions has Holm's correction."
    )
    return " ".join(sentences)


def _further_measures(results: Results) -> str:
    groups, sentences = results.groups, []
    if any(group.format == "rating" and has_truths(group) for group in groups):
        sentences.append(
            "The accuracy of a rating was 1 − |rating − truth| / range, and a model's was correlated with people's "
            "over items."
        )
    if any(block.pooled for block in results.blocks):
        sentences.append(
            "Questions that shared a scale and their models were also pooled, and compared both by correlation and "
            "by the RMSE from people's means, without rescaling. The two measures were not corrected for each other."
        )
    if any(group.people_by_model for group in groups):
        sentences.append(
            "People were said to differ in the model that they follow only if choosing a model for each person "
            "predicted their held-out answers better than the one best model did."
        )
    if any(group.unexplained_items is not None for group in groups):
        sentences.append(
            "An item was called unexplained if every model missed it by more than people's sampling error, with the "
            "false discovery rate controlled."
        )
    return " ".join(sentences)


def _effects(results: Results) -> str:
    effects = [effect for group in results.groups for effect in group.effects]
    if not effects:
        return ""
    sentences = [
        "An effect was the difference between two levels of a factor, or the interaction of two factors of two "
        "levels, paired by participant and by cluster of items where the design paired them. Its t interval allowed "
        "for the sampling of both participants and clusters; one for these items allowed for participants alone. "
        "Effects were claimed at p < .05 after Holm's correction over a question's effects and, in the conclusion, "
        "over those of all questions."
    ]
    if any(effect.models for effect in effects):
        sentences.append("Each model's effect was the same contrast of its predictions.")
    if rescaled := list(dict.fromkeys(model for effect in effects for model in effect.rescaled)):
        sentences.append(
            f"The predictions of {listed(rescaled)} were first given the mean and standard deviation of people's means."
        )
    return " ".join(sentences)


def _run(run: RunInfo) -> str:
    settings = [
        f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in sorted(run.parameters.items())
    ]
    seed = [] if run.seed is None else [f"seed {run.seed}"]
    model = f"model {run.model}" + (f", version {run.code_version}" if run.code_version else "")
    return "; ".join(part for part in (model, ", ".join(settings), *seed, run.note) if part)


def _intervals(results: Results) -> str:
    jackknife = (
        "The measures that rank, and those made from them, have 95% intervals from a two-way "
        "jackknife over participants and clusters of items, lengthened on one side for skew, for the fitting and "
        "for the noise in people's means. Other intervals"
    )
    return (
        f"{jackknife if any(group.ranking for group in results.groups) else 'Intervals'} "
        f"are 95% percentile intervals from {results.resamples:,} bootstrap resamples of both participants "
        f"and items (seed {results.seed}); differences use the same resamples. With k < 30 participants or items they "
        "are the estimate ± t(k−1) · √(k/(k−1)) · the bootstrap's standard deviation, and with under five items only "
        "participants are resampled. Intervals are not adjusted for the number of comparisons. A model counts as "
        f"equivalent to people in accuracy if the 90% interval of its calibrated expected accuracy, less "
        f"theirs, lies within ±{results.margin:g}. "
        "The ANOVA, t, Wilcoxon and Kendall tests are two-sided and treat the items as fixed."
    )


def _versions(results: Results) -> str:
    provenance = results.provenance
    versions = [f"version {number} ({digest})" for number, digest in sorted(provenance.versions.items())]
    imported = f"were imported from {provenance.source} into" if provenance.source else "come from"
    study = f"The responses {imported} study {listed(versions)}." if versions else ""
    code = f" Scored with Onlooker {provenance.code_version}." if provenance.code_version else ""
    return (study + code).strip()
