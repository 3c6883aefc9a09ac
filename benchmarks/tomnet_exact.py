"""ToMnet on random agents, whose best possible predictor is known.

    python -m benchmarks.tomnet_exact

It exits with 1 unless each net is within 0.02 nats of that on its own kind of agent, after each of 1 to 10 moves.
"""

import sys
import tempfile

import numpy as np

from models_engine.gridworld.tomnet import training
from models_engine.gridworld.tomnet.options import TomnetOptions
from models_engine.gridworld.tomnet.training import excess_losses, train_tomnet
from models_engine.observers.tomnet import TomnetObserver

ALPHAS = (0.01, 3)


def main() -> int:
    rng, worst = np.random.default_rng(0), 0.0
    grids = [training.single_moves(rng) for _ in range(500)]
    for trained in ALPHAS:
        with tempfile.TemporaryDirectory() as folder:
            train_tomnet(folder, TomnetOptions(population="random", alpha=trained, walks=3000, steps=3000))
            network = TomnetObserver(weights=folder).network
        for tested in ALPHAS:
            excess = excess_losses(network, training.random_agents(grids, tested, 4000, rng), tested)
            print(
                f"Trained on {trained}, tested on {tested}:",
                " ".join(f"{each:.3f}" for each in excess),
                flush=True,
            )
            worst = max(worst, excess.max() * (trained == tested))
    return int(worst > 0.02)


if __name__ == "__main__":
    sys.exit(main())
