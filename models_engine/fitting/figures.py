"""The likelihood around a fit, one parameter at a time and two at a time."""

import math
from collections.abc import Callable

import numpy as np
from matplotlib.colors import BoundaryNorm
from matplotlib.figure import Figure

from models_engine.fitting.result import PLAUSIBLE_DROP, Fit, Profile
from models_engine.plotting import INK, MUTED, PALETTE, figure_label, new_figure
from models_engine.scoring.presentation.wording import spaced

_LOG_TICKS = (0.05, 0.1, 0.25, 0.5, 1, 2, 4, 10)
_MOST_TICKS = 6
_LEVELS = (0, 3, 10, 30, 100, 300, 1000)
_DROP = "Log-likelihood, below the best"


def profiles(fit: Fit) -> Figure:
    shown = [(model, fitted, name) for model, fitted in fit.models.items() for name in fitted.parameters]
    columns = 2 if len(shown) in (1, 2, 4) else 3
    rows = math.ceil(len(shown) / columns)
    figure, panels = new_figure(rows, columns, width_in=9.5, height_in=0.6 + 2.5 * rows, share_y=True)
    for spare in panels[len(shown) :]:
        spare.set_visible(False)
    for panel, (model, fitted, name) in zip(panels, shown, strict=False):
        profile, found = fitted.profiles[name], fitted.parameters[name]
        colour = PALETTE[list(fit.models).index(model) % len(PALETTE)]
        panel.axvspan(found.low, found.high, color=colour, alpha=0.15, linewidth=1)
        panel.axhline(-PLAUSIBLE_DROP, color=MUTED, linestyle=":", linewidth=1)
        panel.plot(profile.values, profile.drops, color=colour, marker=".", markersize=4)
        panel.plot(found.value, 0, "o", color=colour, markerfacecolor=colour if found.identified else "white")
        estimate = f"{found.value:.2f}" + ("" if found.identified else ", not identified")
        panel.set_title(figure_label(f"{model}, {spaced(name)}: {estimate}", 42), fontsize=10)
        panel.set_xscale("log" if profile.is_log else "linear")
        panel.set_xticks(_ticks(profile), [f"{tick:g}" for tick in _ticks(profile)])
        panel.minorticks_off()
    deepest = min(
        min(profile.drops) for fitted in fit.models.values() for profile in fitted.profiles.values()
    )
    panels[0].set_yscale("symlog", linthresh=10)
    panels[0].set_ylim(min(deepest * 1.3, -10), 2)
    panels[0].yaxis.set_major_formatter(lambda value, _: f"{value:,.0f}".replace("-", "−"))
    figure.supylabel(_DROP, fontsize=10)
    figure.suptitle(_title("Profile likelihoods, with 95% intervals shaded", fit), fontsize=11)
    return figure


def surface(fit: Fit) -> Figure:
    shown = [(model, fitted, part) for model, fitted in fit.models.items() for part in fitted.slices]
    columns = min(len(shown), 3)
    rows = math.ceil(len(shown) / columns)
    figure, panels = new_figure(rows, columns, width_in=9.5, height_in=0.6 + 2.8 * rows)
    for spare in panels[len(shown) :]:
        spare.set_visible(False)
    for panel, (model, fitted, part) in zip(panels, shown, strict=False):
        panel.set_title(figure_label(model, 30), fontsize=10)
        across, up = fitted.profiles[part.across], fitted.profiles[part.up]
        norm = BoundaryNorm(_LEVELS, 256, extend="max")
        mesh = panel.imshow(
            -np.array(part.drops), "Blues_r", norm, aspect="auto", origin="lower", interpolation="none"
        )
        best = (
            _cell_of(fitted.parameters[part.across].value, across),
            _cell_of(fitted.parameters[part.up].value, up),
        )
        panel.plot(*best, "o", markerfacecolor="white", markeredgecolor=INK, markersize=5)
        panel.set(xlabel=spaced(part.across).capitalize(), ylabel=spaced(part.up).capitalize())
        panel.grid(False)
        for axis, profile in ((panel.xaxis, across), (panel.yaxis, up)):
            ticks = _ticks(profile)
            axis.set_ticks([_cell_of(tick, profile) for tick in ticks], [f"{tick:g}" for tick in ticks])
    figure.colorbar(mesh, ax=panels, label=_DROP)
    figure.suptitle(_title("Likelihood surfaces, with any third parameter at its best", fit), fontsize=11)
    return figure


def _cell_of(value: float, profile: Profile) -> float:
    """Return where a value lies on an axis that gives each value tried a cell of the same size."""
    return float(np.interp(value, profile.values, range(len(profile.values))))


def _ticks(profile: Profile) -> list[float]:
    if len(profile.values) <= _MOST_TICKS:
        return profile.values
    low, high = profile.values[0], profile.values[-1]
    if profile.is_log:
        usual = [tick for tick in _LOG_TICKS if low <= tick <= high]
        return usual if len(usual) > 3 else [float(f"{tick:.2g}") for tick in np.geomspace(low, high, 4)]
    return [float(f"{tick:.3g}") for tick in np.linspace(low, high, 5)]


def _title(title: str, fit: Fit) -> str:
    if fit.simulated:
        return f"{title} (simulated participants)"
    return f"{title}\n{figure_label(fit.label, 95)}" if fit.label else title


def figures_of(fit: Fit) -> dict[str, Callable[[Fit], Figure]]:
    figures: dict[str, Callable[[Fit], Figure]] = {"profiles": profiles}
    if any(fitted.slices for fitted in fit.models.values()):
        figures["surface"] = surface
    return figures
