"""Power by number of participants and of trials, to tell two models apart or to find an effect."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from threadpoolctl import threadpool_limits

from models_engine.errors import InputError
from models_engine.planning.choices import ChoiceSimulation
from models_engine.planning.effect import EffectSimulation, find_comparison
from models_engine.planning.layout import NothingSharedError, Script, blocks_to_try, lay_out, predictions_of
from models_engine.planning.means import MeansSimulation
from models_engine.planning.result import Contender, Power, PowerOptions
from models_engine.planning.simulation import SIDES, Simulation, power_curves
from models_engine.planning.template import FEWEST_PILOT_PEOPLE, Pilot, Template, scored_questions
from models_engine.progress import Progress, stages
from models_engine.scoring.comparisons import Comparison, comparisons
from models_engine.scoring.presentation.wording import listed


# The matrices are small, and threads that wait for each other on a busy machine only slow them down.
@threadpool_limits.wrap(1)
def analyse_power(
    scripts: Sequence[Script],
    first: Contender,
    second: Contender,
    options: PowerOptions,
    progress: Progress | None = None,
    *,
    pilots: Sequence[Pilot] = (),
    other_lengths: bool = True,
    threads: int = 0,
) -> Power:
    """Return the power to tell two models apart.

    `other_lengths` adds curves for half, twice and four times the block's trials, from a quarter as many studies.
    """
    preparing, simulating = stages(progress, 2, 8)
    is_null = (first.model, first.settings) == (second.model, second.settings)
    if is_null and first.seed == second.seed:
        second = second.model_copy(update={"seed": second.seed + 1})
    if first.label == second.label:
        second = second.model_copy(update={"label": f"{second.label} (seed {second.seed})"})
    contenders = first, second
    for block, formats in _questions_to_try(scripts, options):
        simulation: Simulation | None = None
        if "choice" in formats.values():
            with suppress(NothingSharedError):
                layout = lay_out(scripts, contenders, block, options.question)
                simulation = ChoiceSimulation(
                    layout, contenders, options, pilots, preparing, is_null=is_null, threads=threads
                )
        others = [key for key, kind in formats.items() if kind != "choice"]
        if simulation is None and (template := _first_shared(scripts, contenders, block, others)):
            simulation = MeansSimulation(template, options, pilots, is_null=is_null)
        if simulation:
            return _power(simulation, contenders, options, simulating, other_lengths)
    where = f"block {options.block}" if options.block else "the study"
    asked = f"question {options.question}" if options.question else "question"
    raise InputError(
        f"There is nothing to plan: {where} has no {asked} that both {first.label} and {second.label} answer."
    )


@threadpool_limits.wrap(1)
def analyse_effect_power(
    scripts: Sequence[Script],
    factor: str,
    options: PowerOptions,
    progress: Progress | None = None,
    *,
    levels: Sequence[str] = (),
    pilots: Sequence[Pilot] = (),
    other_lengths: bool = True,
) -> Power:
    """Return the power to find the difference between two levels of a factor, or an interaction "A × B"."""
    for template in _templates(scripts, options):
        if comparison := find_comparison(template.group, factor, levels):
            simulation = EffectSimulation(template, comparison, options, pilots)
            return _power(simulation, (), options, stages(progress, 1)[0], other_lengths)
    known = effects_in(scripts, options)
    if pairs := [listed(own.levels) for own in known if own.name == factor]:
        raise InputError(f"The levels of {factor} that can be compared are: {'; '.join(pairs)}.")
    if not known:
        raise InputError(
            "There is no effect to plan: no question is asked in two conditions, or at two levels of a factor."
        )
    raise InputError(
        f"The study has no factor {factor}. Choose from {', '.join(dict.fromkeys(own.name for own in known))}."
    )


def effects_in(scripts: Sequence[Script], options: PowerOptions) -> list[Comparison]:
    """Return the comparisons of levels that the report would make, once each."""
    groups = (template.group for template in _templates(scripts, options))
    found = {(own.name, *own.levels): own for group in groups for own in comparisons(group.compared_factors)}
    return list(found.values())


def _power(
    simulation: Simulation,
    models: Sequence[Contender],
    options: PowerOptions,
    progress: Progress,
    other_lengths: bool,
) -> Power:
    described = simulation.described()
    if options.pilot in ("real", "imported") and not described["noise"].pilot:
        raise InputError(
            f"The study's {options.pilot} answers cannot serve as a pilot. That takes at least {FEWEST_PILOT_PEOPLE} "
            "people who answered the question that is planned, on the draft's items or at its levels."
        )
    curves, on_these_trials = power_curves(simulation, options, progress, other_lengths=other_lengths)
    return Power(
        **described,
        models=tuple(models),
        is_null=simulation.is_null,
        trials=simulation.trials,
        trials_fixed=simulation.trials_fixed,
        options=options,
        curves=curves,
        on_these_trials=on_these_trials,
    )


def _questions_to_try(
    scripts: Sequence[Script], options: PowerOptions
) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield each block that may be planned, with the format of each of its questions that may be."""
    questions, blocks = scored_questions(scripts), blocks_to_try(scripts, options.block)
    keys = list(dict.fromkeys(key for block, key in questions if block in blocks))
    if options.question and options.question not in keys:
        raise InputError(f"There is no question {options.question} to plan. Choose from {', '.join(keys)}.")
    for block in blocks:
        wanted = [key for key in keys if (block, key) in questions and options.question in ("", key)]
        yield block, {key: questions[block, key].format.scored_as for key in wanted}


def _templates(scripts: Sequence[Script], options: PowerOptions) -> Iterator[Template]:
    for block, formats in _questions_to_try(scripts, options):
        yield from (Template(scripts, block, key, {}) for key in formats)


def _first_shared(
    scripts: Sequence[Script], contenders: Sequence[Contender], block: str, keys: Sequence[str]
) -> Template | None:
    """Return the template of the first of these questions that both models answer."""
    if not keys:
        return None
    models = {
        side: [predictions_of(contender, script, block) for script in scripts]
        for side, contender in zip(SIDES, contenders, strict=True)
    }
    for key in keys:
        template = Template(scripts, block, key, models)
        answered = template.group.answered
        if all(side in answered and answered[side].any() for side in SIDES):
            return template
    return None
