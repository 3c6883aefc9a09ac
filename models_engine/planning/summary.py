"""A power analysis in words and tables, with its costs."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from models_engine.planning.result import TARGET, Curve, Power
from models_engine.scoring.presentation.wording import count
from models_engine.text_table import TextTable

OPTIMISTIC = (
    "These people are simulated, and answer as one of the two models does. Real people follow neither so "
    "closely, so the figures are optimistic."
)
PILOT_SIZE = (
    "The size is the pilot's own, which may be far from the true one. It is safer to plan for the smallest "
    "effect that would matter."
)
FEW_TRIALS = (
    "With so few trials, the report's verdict holds for these trials only. A verdict for new trials "
    "takes at least five, and more people."
)


@dataclass(frozen=True)
class Pay:
    base: Decimal
    bonus_cap: Decimal
    currency: str

    def cost(self, participants: int) -> tuple[Decimal, Decimal]:
        """Return the cost with no bonuses, and with the largest bonus for everyone."""
        return participants * self.base, participants * (self.base + self.bonus_cap)

    def format_cost(self, participants: int) -> str:
        least, most = self.cost(participants)
        if not most:
            return "no pay is set"
        if least == most:
            return f"{least:,.2f} {self.currency}"
        return f"{least:,.2f} to {most:,.2f} {self.currency}"


def findings(power: Power, pay: Pay) -> list[str]:
    sentences = _verdict(power, pay)
    if power.trials_fixed:
        sentences.append(FEW_TRIALS)
    return [*power.notes, *sentences]


def _verdict(power: Power, pay: Pay) -> list[str]:
    design, points = f"block {power.block} ({count(power.trials, 'trial')})", power.designed.power
    if power.question:
        design = f"{power.question} in {design}"
    scope = ", for these trials only" if power.trials_fixed else ""
    if power.is_null:
        first, second = (model.label for model in power.models)
        worst = max(points, key=lambda point: point.power)
        return [
            f"{first} and {second} are one model on two seeds, so any winner is a false one.",
            f"On {design}, the report names one in at most {worst.power:.1%} of simulated studies, with "
            f"{worst.participants} participants.",
        ]
    needed = power.designed.needed
    if needed:
        has_pay = pay.cost(needed)[1] > 0
        cost = (
            f"They cost {pay.format_cost(needed)}." if has_pay else "Set the study's pay to see their cost."
        )
        headline = (
            f"{needed} participants give {TARGET:.0%} power to {_aim(power)} on {design}{scope}. {cost}"
        )
    else:
        longer = next((curve for curve in power.curves if curve.trials > power.trials and curve.needed), None)
        advice = (
            "More trials would help."
            if power.effect
            else "Trials on which the models disagree more would help."
        )
        if longer:
            advice = f"With {longer.trials} such trials, {longer.needed} participants might do."
        headline = (
            f"{TARGET:.0%} power to {_aim(power)} on {design} is not reached: "
            f"{points[-1].participants} participants give {points[-1].power:.0%}. {advice}"
        )
    return [headline, *_on_these_trials(power), *_assumptions(power)]


def _aim(power: Power) -> str:
    effect = power.effect
    if effect is None:
        return "tell {} from {}".format(*(model.label for model in power.models))
    of = {"answer": "the mean answer", "share": f"the share of {effect.option}"}.get(effect.of, effect.of)
    if effect.is_interaction:
        return f"find an interaction {effect.factor} of {effect.size:.3g} in {of}"
    return f"find an effect of {effect.size:.3g} in {of} ({effect.factor}: {' against '.join(effect.levels)})"


def _assumptions(power: Power) -> list[str]:
    """Return sentences on what the simulated people were like."""
    noise, effect, sentences = power.noise, power.effect, []
    if noise.answers is not None:
        items = "between items" if effect else "between people's means and the true model"
        figures = (
            f"an SD of {noise.answers:.2g} for one answer, {noise.people:.2g} between people, and "
            f"{noise.items:.2g} {items}"
        )
    else:
        figures = (
            f"{power.options.lapse if noise.lapse is None else noise.lapse:.0%} of choices made at random"
        )
    if noise.pilot:
        people = count(noise.participants, f"{noise.pilot} participant")
        sentences.append(f"These people are simulated, with the noise of the study's {people}: {figures}.")
    else:
        sentences.append(f"With no pilot, people's noise is assumed: {figures}.")
    if effect is None:
        return sentences if noise.pilot else [*sentences, OPTIMISTIC]
    if not noise.pilot:
        sentences.append("These people are simulated. A pilot of a few real ones would give surer figures.")
    if effect.claims > 1:
        sentences.append(
            f"This allows for the {effect.claims} effects that the report tests on that question."
        )
    return [*sentences, PILOT_SIZE] if effect.is_size_of_pilot else sentences


def _on_these_trials(power: Power) -> list[str]:
    curve = power.on_these_trials
    if curve is None:
        return []
    enough = f"{curve.needed} participants are enough" if curve.needed else "that power is not reached"
    return [
        f"That is for a verdict that holds for new trials like these. For one on these trials alone, {enough}."
    ]


def tables(power: Power, pay: Pay) -> list[TextTable]:
    by_size = _by_size(power, pay)
    if power.is_null:
        return [by_size]
    by_length = TextTable(
        "By trials",
        ("Trials", f"Participants for {TARGET:.0%} power", "Cost"),
        tuple((_length(curve, power), *_needed(curve, pay)) for curve in power.curves),
        "Fewer trials are a random part of the design's. More are copies, which stand for new trials like "
        "them. The costs are at today's pay, though a longer study should pay more.",
    )
    return [by_length, by_size]


def _by_size(power: Power, pay: Pay) -> TextTable:
    header = ["Participants", "False winner" if power.is_null else "Power", "95% interval"]
    header += [f"Names {model.label}, if true" for model in power.models]
    header.append("Claims the opposite" if power.effect else "Names the other")
    if power.on_these_trials:
        header.append("Power on these trials alone")
    rows = []
    for number, point in enumerate(power.designed.power):
        row = [str(point.participants), f"{point.power:.0%}", f"{point.low:.0%} to {point.high:.0%}"]
        row += [f"{share:.0%}" for share in (*point.right[: len(power.models)], max(point.wrong))]
        if power.on_these_trials:
            row.append(f"{power.on_these_trials.power[number].power:.0%}")
        rows.append((*row, pay.format_cost(point.participants)))
    note = f"Each row is {power.options.studies} simulated studies"
    note += "." if power.effect else " with each model as the truth."
    if power.models and not power.is_null:
        note += " Power is the lower of the two chances."
    if not power.is_null:
        note += " Once the power is near 100%, fewer studies are simulated."
    return TextTable(
        f"By participants, with the design's {count(power.trials, 'trial')}",
        (*header, "Cost"),
        tuple(rows),
        f"{note} Costs leave out a platform's fees.",
    )


def as_json(power: Power, pay: Pay) -> dict[str, Any]:
    def curve_json(curve: Curve) -> dict[str, Any]:
        points = [
            {**point.model_dump(mode="json"), "cost": list(map(float, pay.cost(point.participants)))}
            for point in curve.power
        ]
        return {"trials": curve.trials, "needed": None if power.is_null else curve.needed, "power": points}

    return {
        "findings": findings(power, pay),
        "simulated": True,
        "currency": pay.currency,
        **curve_json(power.designed),
        **power.model_dump(mode="json"),
        "curves": [curve_json(curve) for curve in power.curves],
        "on_these_trials": power.on_these_trials and curve_json(power.on_these_trials),
    }


def _length(curve: Curve, power: Power) -> str:
    return f"{curve.trials}, as designed" if curve.trials == power.trials else str(curve.trials)


def _needed(curve: Curve, pay: Pay) -> tuple[str, str]:
    if curve.needed is None:
        return f"not reached ({curve.power[-1].power:.0%} with {curve.power[-1].participants})", ""
    return str(curve.needed), pay.format_cost(curve.needed)
