"""The result of `bench`. It is its JSON too, so a field's name is public."""

from statistics import fmean

from models_engine.questions import Value
from models_engine.scoring.presentation.wording import listed
from models_engine.scoring.results import Measure
from models_engine.text_table import TextTable

NOTE = (
    "Each figure is Pearson's r with people's mean answers, over a 95% interval. The ceiling is the highest r that "
    "the noise in those means allows.\n"
    "* Its form or defaults were chosen on these people, so the score does not count in its mean.\n"
    "† Published with the experiment, and perhaps fitted to it."
)


class Scores(Value):
    """All models on one question of one experiment."""

    name: str
    question: str
    participants: int
    """It is 0 if the authors' files do not say who answered."""
    items: int
    ceiling: Measure
    models: dict[str, Measure]
    """The models that answered, closest to people first."""
    published: list[str]
    tuned_here: list[str]
    answered_in_part: dict[str, int]
    """The number of items, for each model that answered only some."""
    unanswered: dict[str, str]
    """The reason, for each model that has no score."""
    failed: list[str]
    """The models that raised an error, crashed or took too long."""

    @property
    def title(self) -> str:
        return f"{self.name}: {self.question}"

    def marked(self, model: str) -> str:
        """Return the model's name, with the mark that the table's note explains."""
        if model in self.tuned_here:
            return f"{model}*"
        return f"{model}†" if model in self.published else model


class Leaderboard(Value):
    format_version: int = 1
    code_version: str
    models: dict[str, dict[str, object]]
    """The parameters of each model that was run."""
    experiments: list[Scores]
    notes: list[str]
    """What a reader must know about the models, or about what they were shown."""

    def headlines(self) -> list[str]:
        """Return a sentence for each model that has a score, from the people on whom it was not tuned."""
        return list(filter(None, map(self._headline, self.models)))

    def to_json(self) -> dict[str, object]:
        return {"headlines": self.headlines(), **self.model_dump(mode="json")}

    def table(self) -> TextTable:
        header = ("Experiment", "People", "Items", "Ceiling", *self.models, "Published")
        return TextTable("Models against people", header, tuple(map(self._row, self.experiments)), NOTE)

    def remarks(self) -> list[str]:
        """Return sentences on why a model has no score somewhere, or has one for only some items."""
        models_by_place: dict[tuple[str, str], dict[str, None]] = {}
        sentences = []
        for scores in self.experiments:
            others = [each for each in self.experiments if each.name == scores.name]
            for model, why in scores.unanswered.items():
                is_everywhere = all(each.unanswered.get(model) == why for each in others)
                models_by_place.setdefault((scores.name if is_everywhere else scores.title, why), {})[
                    model
                ] = None
            for model, items in scores.answered_in_part.items():
                sentences.append(
                    f"{model} answered only {items} of the {scores.items} items of {scores.title}."
                )
        for (place, why), models in models_by_place.items():
            sentences.append(f"No score on {place} for {listed(list(models))}. {why}")
        return [*sentences, *self.notes]

    def _headline(self, model: str) -> str:
        scored = [each for each in self.experiments if model in each.models]
        fair = {
            each.title: value
            for each in scored
            if model not in (*each.tuned_here, *each.answered_in_part)
            and (value := each.models[model].value) is not None
        }
        if len(fair) == 1:
            return f"{model} correlates {_r(fmean(fair.values()))} with people on {next(iter(fair))}."
        if fair:
            return (
                f"{model} has a mean correlation of {_r(fmean(fair.values()))} over the {len(fair)} questions that "
                f"count for it ({'; '.join(fair)})."
            )
        if any(model in each.tuned_here for each in scored):
            return f"{model} has no score on people that it was not tuned on."
        return ""

    def _row(self, scores: Scores) -> tuple[str, ...]:
        def cell(model: str) -> str:
            if model not in scores.models:
                return "failed" if model in scores.failed else "–"
            return _with_interval(scores.models[model], scores.marked(model).removeprefix(model))

        published = [f"{_r(scores.models[model].value)} {scores.marked(model)}" for model in scores.published]
        people = str(scores.participants or "–")
        ceiling = _with_interval(scores.ceiling)
        return (
            f"{scores.name}\n{scores.question}",
            people,
            str(scores.items),
            ceiling,
            *map(cell, self.models),
            "\n".join(published),
        )


def _r(value: float | None, digits: int = 3) -> str:
    return "–" if value is None else f"{value:.{digits}f}".replace("0.", ".", 1)


def _with_interval(measure: Measure, mark: str = "") -> str:
    if measure.low is None or measure.high is None:
        return _r(measure.value) + mark
    return f"{_r(measure.value)}{mark}\n{_r(measure.low, 2)} to {_r(measure.high, 2)}"
