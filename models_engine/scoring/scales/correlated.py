"""What ratings and weights share: models are ranked by their correlation with people's means."""

from collections.abc import Sequence

import numpy as np

from models_engine.scoring.inputs.group import Group
from models_engine.scoring.measures.bootstrap import Sample
from models_engine.scoring.measures.correlation import CellAnswers, correlation, rescaled_rmse, rmse_to_means
from models_engine.scoring.measures.estimate import Outcome
from models_engine.scoring.measures.followers import correlation_losses
from models_engine.scoring.measures.misses import Miss, misses_of_model
from models_engine.scoring.presentation.wording import count, listed, stated
from models_engine.scoring.results import GroupReport, ItemAnswers, Measure, Standing
from models_engine.scoring.scales.scale import (
    ByLevel,
    GroupMeasures,
    Panel,
    Points,
    Reference,
    Scale,
    Scatter,
    in_brief,
)

CEILING = Reference(
    "correlation_ceiling", "the ceiling: what the noise in people's means leaves within reach"
)
NO_CORRELATION = Measure(value=0.0, low=0.0, high=0.0, method="exact")
OWN_SCALE = "it predicts on a scale of its own"


class CorrelationMeasures(GroupMeasures):
    ranked_by = "correlation"
    higher_is_closer = True
    brief_model_keys: tuple[str, ...] = (ranked_by,)
    compared_keys: tuple[str, ...] = (ranked_by, "rank_correlation", "rescaled_rmse", "rmse_to_means")
    model_keys: tuple[str, ...] = compared_keys

    def __init__(self, group: Group, whole: Sample, cells: CellAnswers, span: float) -> None:
        """`span` is the width of the range of a cell's mean."""
        super().__init__(group, whole)
        self.cells, self.span = cells, span
        self.options: tuple[str, ...] = ()
        """Each cell's option, or nothing if the cells are whole items."""

    def compute_score(self, model: str, sample: Sample) -> Outcome:
        these_items = sample.is_on_these_items
        return correlation(
            *self.cells.pair(self.whole if these_items else sample, model), these_items=these_items
        )

    def line(self, sample: Sample) -> Outcome | Measure:
        return NO_CORRELATION

    def people(self, sample: Sample, *, brief: bool = False) -> dict[str, Outcome | Measure]:
        return {"correlation_ceiling": self.cells.of_people(sample).ceiling}

    def model(self, sample: Sample, model: str, *, brief: bool = False) -> dict[str, Outcome]:
        found = {self.ranked_by: self.score(model, sample)}
        if not brief:
            pair = self.cells.pair(sample, model)
            found["rank_correlation"] = correlation(*pair, of_ranks=True)
            found["rescaled_rmse"] = rescaled_rmse(*pair, self.span)
            found["rmse_to_means"] = OWN_SCALE
            if self.is_on_scale(model):
                found["rmse_to_means"] = rmse_to_means(pair[0], pair[1].values, self.span)
        return found

    def is_on_scale(self, model: str) -> bool:
        """Return whether the model predicts in the unit of people's answers."""
        return True

    def shares_scale_with(self, other: "CorrelationMeasures") -> bool:
        return self.group.format == other.group.format

    def losses(self, models: Sequence[str]) -> np.ndarray:
        predicted = [self.group.as_numbers(model) for model in models]
        return correlation_losses(self.whole, self.group.as_numbers(), predicted)

    def misses(self, model: str) -> list[Miss]:
        pair = self.cells.pair(self.whole.where(self.answered[model]), model)
        return misses_of_model(
            *pair, self.whole.items, as_given=self.is_on_scale(model), of_shares=bool(self.options)
        )


def known_intervals(intervals: np.ndarray) -> list[tuple[float, float]]:
    """Return the intervals as pairs, or an empty list if any is NaN, as for an item with one answer."""
    return [(low, high) for low, high in intervals.tolist()] if np.isfinite(intervals).all() else []


class Correlated(Scale):
    main_columns: tuple[str, ...] = ("correlation", "rmse_to_means")
    references = {"correlation": CEILING}
    panels = (Panel("correlation", "Correlation with people's means", (CEILING.key, CEILING.key)),)
    panels_caption = "Bars are 95% intervals. Any grey band is the ceiling, and its paler part the interval."
    by_level: tuple[ByLevel, ...] = (ByLevel("correlation_ceiling", ("correlation",)),)
    line = "a correlation of 0"
    method = (
        "On ratings and weights, models were ranked by Pearson's correlation with people's means. Its ceiling is "
        "√(2h/(1+h)), with h the mean correlation between two random halves of the participants. The line to "
        "beat was 0 or, for weights, the correlation of the options' base rates in the other folds."
    )
    point: str
    """What a point of the scatter is."""
    mean_label: str

    def means_of(self, item: ItemAnswers, model: str = "") -> list[float]:
        """Return the model's mean in each of the item's cells, or people's if no model is named."""
        raise NotImplementedError

    def people_finding(self, group: GroupReport) -> list[str]:
        ceiling = group.humans["correlation_ceiling"]
        if ceiling.value is None:
            return [f"There is no ceiling, as {ceiling.reason}."]
        return [f"The ceiling for a model's correlation with people's means is {stated(ceiling)}."]

    def closeness(self, group: GroupReport, best: Standing) -> list[str]:
        measures, ceiling = group.models[best.model], group.humans["correlation_ceiling"]
        beside = f", and the ceiling is {stated(ceiling)}"
        if ceiling.value is None:
            beside = f"; there is no ceiling, as {ceiling.reason}"
        sentences = [f"Its correlation with people's means is {stated(measures['correlation'])}{beside}."]
        if unranked := [standing.model for standing in group.answering if standing.rank is None]:
            reason = group.models[unranked[0]]["correlation"].reason
            sentences.append(
                f"Last {'comes' if len(unranked) == 1 else 'come'} {listed(unranked)}: {reason}."
            )
        return sentences

    def is_in_peoples_units(self, group: GroupReport, model: str) -> bool:
        return group.models[model].get("rmse_to_means", Measure()).value is not None

    def scatter(self, group: GroupReport, models: Sequence[str]) -> Scatter:
        bars = ", with its 95% interval" if group.responses > group.items else ""
        ranked = {standing.model: standing for standing in group.ranked}
        if panels := [self._points(group, ranked[model]) for model in models if model in ranked]:
            caption = f"A point is {self.point}: the model's prediction, and people's mean{bars}."
            labels = "Model's prediction", self.mean_label
            return Scatter("scatter", "Model against people", caption, *labels, panels)
        cells = [(*cell, item.levels) for item in group.item_answers for cell in self._cells(item)]
        cells.sort(key=lambda cell: cell[:2])
        points = Points(
            "",
            x=range(1, len(cells) + 1),
            y=[mean for mean, _, _ in cells],
            y_intervals=[interval for _, interval, _ in cells],
            levels=[levels for _, _, levels in cells],
        )
        caption = f"A point is {self.point}: people's mean{bars}."
        labels = "From lowest to highest", self.mean_label
        return Scatter("means", "People's means", caption, *labels, [points])

    def _points(self, group: GroupReport, standing: Standing) -> Points:
        items = [item for item in group.item_answers if standing.model in item.gaps]
        cells = [cell for item in items for cell in self._cells(item)]
        measures = group.models[standing.model] | standing.on_answered
        remark = in_brief(measures, correlation="r", rmse_to_means="RMSE")
        if standing.on_answered:
            remark += f"\non the {count(standing.items, 'item')} that it answered"
        return Points(
            standing.model,
            x=[mean for item in items for mean in self.means_of(item, standing.model)],
            y=[mean for mean, _ in cells],
            y_intervals=[interval for _, interval in cells],
            remark=remark,
            levels=[item.levels for item in items for _ in self.means_of(item)],
            has_same_units=self.is_in_peoples_units(group, standing.model),
        )

    def _cells(self, item: ItemAnswers) -> list[tuple[float, tuple[float, float]]]:
        means = self.means_of(item)
        return list(zip(means, item.human_intervals or [(mean, mean) for mean in means], strict=True))
