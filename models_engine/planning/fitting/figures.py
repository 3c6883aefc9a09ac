"""The likelihood around a fit, one parameter at a time and two at a time."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm
from matplotlib.figure import Figure

from models_engine.planning.fitting.result import Fit, Profile
from models_engine.planning.fitting.uncertainty import PLAUSIBLE_DROP
from models_engine.plotting import INK, MUTED, PALETTE, new_figure
from models_engine.scoring.presentation.wording import spaced

_LOG_TICKS = (0.05, 0.1, 0.25, 0.5, 1, 2, 4, 10)
_LEVELS = (0, 3, 10, 30, 100, 300, 1000)
_DROP = "Log-likelihood, below the best"


def profiles(fit: Fit) -> Figure:
    shown = [(model, own, name) for model, own in fit.models.items() for name in own.parameters]
    figure, panels = new_figure(2, 3, width_in=9.5, height_in=5.6, share_y=True)
    for panel, (model, own, name) in zip(panels, shown, strict=True):
        profile, found = own.profiles[name], own.parameters[name]
        colour = PALETTE[list(fit.models).index(model)]
        panel.axvspan(found.low, found.high, color=colour, alpha=0.15, linewidth=1)
        panel.axhline(-PLAUSIBLE_DROP, color=MUTED, linestyle=":", linewidth=1)
        panel.plot(profile.values, profile.drops, color=colour, marker=".", markersize=4)
        panel.plot(found.value, 0, "o", color=colour, markerfacecolor=colour if found.identified else "white")
        estimate = f"{found.value:.2f}" if found.identified else "not identified"
        panel.set_title(f"{model}, {spaced(name)}: {estimate}", fontsize=10)
        _scale(panel, "x", profile)
    deepest = min(min(profile.drops) for own in fit.models.values() for profile in own.profiles.values())
    panels[0].set_yscale("symlog", linthresh=10)
    panels[0].set_ylim(min(deepest * 1.3, -10), 2)
    panels[0].yaxis.set_major_formatter(lambda value, _: f"{value:,.0f}".replace("-", "−"))
    figure.supylabel(_DROP, fontsize=10)
    figure.suptitle(_title("Profile likelihoods, with 95% intervals shaded", fit), fontsize=11)
    return figure


def surface(fit: Fit) -> Figure:
    own = fit.models["ibl"]
    figure, panels = new_figure(1, len(own.slices), width_in=9.5, height_in=3.4)
    for panel, part in zip(panels, own.slices, strict=True):
        across, up = own.profiles[part.across], own.profiles[part.up]
        mesh = panel.pcolormesh(
            _edges(across),
            _edges(up),
            -np.array(part.drops),
            cmap="Blues_r",
            norm=BoundaryNorm(_LEVELS, 256, extend="max"),
            rasterized=True,
        )
        best = own.parameters[part.across].value, own.parameters[part.up].value
        panel.plot(*best, "o", markerfacecolor="white", markeredgecolor=INK, markersize=5, clip_on=False)
        panel.set(xlabel=spaced(part.across).capitalize(), ylabel=spaced(part.up).capitalize())
        panel.grid(False)
        _scale(panel, "x", across)
        _scale(panel, "y", up)
    figure.colorbar(mesh, ax=panels, label=_DROP)
    figure.suptitle(
        _title("The likelihood surface of ibl, with the third parameter at its best", fit), fontsize=11
    )
    return figure


def _edges(profile: Profile) -> np.ndarray:
    values = np.array(profile.values)
    return np.concatenate([values[:1], (values[1:] + values[:-1]) / 2, values[-1:]])


def _scale(panel: Axes, side: str, profile: Profile) -> None:
    if profile.is_log:
        ticks = [tick for tick in _LOG_TICKS if profile.values[0] <= tick <= profile.values[-1]]
        panel.set(**{f"{side}scale": "log"})
        getattr(panel, f"{side}axis").set_ticks(ticks, [f"{tick:g}" for tick in ticks])
        panel.minorticks_off()


def _title(title: str, fit: Fit) -> str:
    return title + " (simulated participants)" * fit.simulated


FIGURES = {"profiles": profiles, "surface": surface}
