"""The counterpart of the paper's figure 7. `document` is `Result.to_json()`."""

from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure

from models_engine.gridworld.experiments.figures import add_legend, draw_measures
from models_engine.plotting import INK, MUTED, PALETTE, new_figure

_TITLES = {"random": "Random agents", "q-learning": "Q-learning agents", "ibl": "IBL agents"}
_STYLES: dict[str, dict[str, Any]] = {
    "agent": {"color": INK, "marker": "D"},
    "observer": {"color": PALETTE[0], "marker": "o"},
    "held_out": {"color": PALETTE[1], "marker": "s", "linestyle": "--"},
    "baseline": {"color": MUTED, "marker": "^", "linestyle": ":"},
}


def divergence(document: Mapping[str, Any], labels: Mapping[str, str]) -> Figure:
    figure, panels = new_figure(1, len(_TITLES), width_in=9.5, height_in=3.7, share_y=True)
    distances, edge = document["distances"], document["options"]["view_radius"] + 0.5
    for panel, (agent_type, title) in zip(panels, _TITLES.items(), strict=True):
        panel.axvspan(0.5, edge, color="#fdf3d8", zorder=0)
        panel.text(edge - 0.1, 1.03, "seen", ha="right", fontsize=9, color=MUTED)
        panel.text(edge + 0.1, 1.03, "unseen", fontsize=9, color=MUTED)
        for name, style in _STYLES.items():
            draw_measures(
                panel, distances, document["intervals"][agent_type][name], label=labels[name], **style
            )
        panel.set_title(title, fontsize=10)
        panel.set(
            xticks=distances, xlim=(0.5, distances[-1] + 0.5), ylim=(-0.03, 1.1), xlabel="Swap distance"
        )
    panels[0].set_ylabel("Divergence, swap against no swap")
    add_legend(figure, panels[0])
    return figure
