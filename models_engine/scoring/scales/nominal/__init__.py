"""Choices: one answer from options that have no order."""

from collections.abc import Iterator, Sequence

from models_engine.scoring.inputs.group import GroupRows
from models_engine.scoring.measures.bootstrap import Bootstrap, Sample
from models_engine.scoring.presentation.glossary import LABELS
from models_engine.scoring.presentation.table import Table
from models_engine.scoring.presentation.wording import number, stated, stated_percent
from models_engine.scoring.results import BlockReport, GroupReport, Standing
from models_engine.scoring.scales.nominal.blocks import block_report
from models_engine.scoring.scales.nominal.group import ChoiceGroup, choice_group
from models_engine.scoring.scales.nominal.measures import ChoiceMeasures
from models_engine.scoring.scales.scale import (
    SHARE_LIMITS,
    ByLevel,
    Panel,
    Points,
    Reference,
    Scale,
    Scatter,
    in_brief,
)


class Nominal(Scale):
    columns = (
        *("calibrated_log_loss", "log_loss", "agreement", "js_divergence", "error_consistency"),
        *("accuracy", "expected_accuracy"),
    )
    main_columns = ("calibrated_log_loss", "share_of_ceiling", "agreement", "accuracy")
    references = {
        **dict.fromkeys(
            ["calibrated_log_loss", "log_loss"],
            Reference(
                "log_loss", "the ceiling: the loss of a model that knew how often people give each answer"
            ),
        ),
        "agreement": Reference(
            "ceiling_lower", "the lower ceiling: each person against the commonest answer of the others"
        ),
        "accuracy": Reference(
            "majority_accuracy", "people's commonest answer, as a model's is its likeliest"
        ),
        "expected_accuracy": Reference("accuracy", ""),
        "js_divergence": Reference("js_divergence", "what sampling alone gives with this many raters"),
    }
    people_columns = (
        *("accuracy", "majority_accuracy", "top_decile_accuracy", "top_decile_by_luck"),
        *("ceiling_lower", "ceiling_upper", "alpha"),
    )
    panels = (
        Panel("calibrated_log_loss", "Calibrated log loss (lower is closer)", ("log_loss", "log_loss")),
        Panel("agreement", "Agreement with people", ("ceiling_lower", "ceiling_upper"), SHARE_LIMITS),
        Panel("accuracy", "Accuracy", ("majority_accuracy", "majority_accuracy"), SHARE_LIMITS),
    )
    panels_caption = (
        "Bars are 95% intervals. The grey band is people's own: their log loss, the lower to the upper ceiling, "
        "or their majority's accuracy; its paler part is the interval. The dashed line is the line to beat, "
        "or else an even guess."
    )
    by_level = (
        ByLevel("accuracy", ("expected_accuracy",), SHARE_LIMITS),
        ByLevel("majority_accuracy", ("accuracy",), SHARE_LIMITS),
        ByLevel("ceiling_lower", ("agreement",)),
    )
    against_truth = "accuracy"
    line = "the base rates of the options"
    method = (
        "On choices, models were ranked by log loss after each was given a temperature and a lapse rate, fitted "
        "by five-fold cross-validation over clusters of items (or items) for each block and question. The line to "
        "beat was the options' base rates in the other folds. The ceiling was the entropy of people's answers, "
        "estimated under a Dirichlet prior round those rates, with a fitted strength."
    )

    def read(self, rows: GroupRows) -> ChoiceGroup:
        return choice_group(rows)

    def measures(self, group: ChoiceGroup, whole: Sample) -> ChoiceMeasures:
        return ChoiceMeasures(group, whole)

    def whole_block(self, groups: Sequence[ChoiceMeasures], bootstrap: Bootstrap) -> BlockReport | None:
        return block_report(groups, bootstrap)

    def people_finding(self, group: GroupReport) -> list[str]:
        return [f"People's accuracy is {stated(group.humans['accuracy'])}."]

    def closeness(self, group: GroupReport, best: Standing) -> list[str]:
        return [*_way_to_ceiling(group, best), _agreement(group, best), *_single_answers(group, best)]

    def more_tables(self, group: GroupReport) -> list[Table]:
        header = ["Model", "Temperature", "Lapse", LABELS["share_of_ceiling"]]
        calibrations = Table("Calibration, as fitted to all the answers", header)
        for standing in group.ranked:
            if fit := standing.calibration:
                share = group.models[standing.model]["share_of_ceiling"]
                calibrations.add(standing.model, number(fit.temperature), number(fit.lapse), share)
        return [calibrations]

    def scatter(self, group: GroupReport, models: Sequence[str]) -> Scatter:
        panels = []
        for model in models:
            items = [item for item in group.item_answers if model in item.models]
            panels.append(
                Points(
                    model,
                    x=[share for item in items for share in item.models[model]],
                    y=[share for item in items for share in item.humans],
                    remark=in_brief(group.models[model], agreement="agreement"),
                    levels=[item.levels for item in items for _ in item.humans],
                    has_same_units=True,
                )
            )
        caption = (
            "A point is one option of one item: its probability before calibration, and the share of people who "
            "chose it."
        )
        labels = "Model's probability", "Share of people"
        return Scatter("shares", "Model against people", caption, *labels, panels, SHARE_LIMITS)


def _way_to_ceiling(group: GroupReport, best: Standing) -> Iterator[str]:
    share = group.models[best.model]["share_of_ceiling"]
    if share.value is not None and group.verdict and group.verdict.closest:
        yield (
            f"It covers {stated_percent(share)} of the way from the base rates to the ceiling, which a model "
            "would reach if it knew how often people give each answer."
        )


def _agreement(group: GroupReport, best: Standing) -> str:
    measures, ceiling = group.models[best.model], (best.humans or group.humans)["ceiling_lower"]
    sentence = f"Its agreement with people is {stated(measures['agreement'])}"
    if ceiling.value is None:
        return f"{sentence}; there is no ceiling, as {ceiling.reason}."
    place = {-1: "short of", 0: "which these data cannot tell from", 1: "above"}
    return (
        f"{sentence}, {place[measures['agreement_less_ceiling'].sign]} "
        f"the {stated(ceiling)} with which other people predict a person."
    )


def _single_answers(group: GroupReport, best: Standing) -> Iterator[str]:
    """Yield a sentence if a model without probabilities agrees with people more often than the best one does."""
    gaps = {pair.second: pair.measures["agreement"] for pair in group.differences if pair.first == best.model}
    for other in group.ranked:
        gap = gaps.get(other.model)
        if not other.gives_probabilities and gap and (gap.value or 0) < -1e-12:
            agreement = stated(group.models[other.model]["agreement"])
            yield (
                f"{other.model} agrees with people more often, at {agreement}, but gives single answers, and so "
                "cannot say where people will differ."
            )
            return
