"""The three belief networks: the paper's `gru`, the `team-gru` that it proposes, and our `split-gru`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn

from models_engine.errors import InputError
from models_engine.progress import Progress, unwatched
from models_engine.usar.actions import DIMENSIONS
from models_engine.usar.beliefs.count_rule import BeliefModel
from models_engine.usar.beliefs.examples import UNLABELLED, Example, Sequences
from models_engine.usar.beliefs.options import BeliefOptions
from models_engine.usar.mission import LEGENDS


class Grus(nn.Module, BeliefModel):
    """A GRU and a linear layer for each random restart. They run side by side for speed, and share no weight.

    With x = log(1 + counts), as in Cho et al. (2014) and torch.nn.GRU:
        r, z = σ(W x + b + U h + c)      n = tanh(W x + b + r · (U h + c))      h ← (1 - z) · n + z · h
    For a team, a rescuer's x and h are each joined by the mean of the teammates', so order cannot matter.
    """

    def __init__(self, options: BeliefOptions, name: str) -> None:
        super().__init__()
        self.name, self.dropout = name, options.dropout
        self.team, self.keeps_apart = name == "team-gru", name == "split-gru"
        self.window_s, self.gap_s = options.window_s, options.gap_s
        self._generator = torch.Generator().manual_seed(options.seed)
        hidden, joined = options.hidden_size, 2 if self.team else 1
        counts = 2 * DIMENSIONS if self.keeps_apart else DIMENSIONS

        def weights(rows: int, columns: int) -> nn.Parameter:
            uniform = torch.rand(options.restarts, rows, columns, generator=self._generator)
            return nn.Parameter((2 * uniform - 1) / hidden**0.5)

        self.w, self.b = weights(joined * counts, 3 * hidden), weights(1, 3 * hidden)
        self.u, self.c = weights(hidden, 3 * hidden), weights(1, 3 * hidden)
        self.out, self.out_bias = weights(joined * hidden, len(LEGENDS)), weights(1, len(LEGENDS))
        self.eval()

    def forward(self, counts: np.ndarray) -> torch.Tensor:
        """Return logits [restarts, rescuers, intervals, 3] for counts [rescuers, intervals, 12]."""
        restarts, hidden, _ = self.u.shape
        x = self._joined(torch.as_tensor(counts, dtype=torch.float32).log1p()[None])
        driven = x @ self.w[:, None] + self.b[:, None]
        h, states = torch.zeros(restarts, len(counts), hidden), []
        for now in driven.unbind(2):
            gates, candidate = now.split(2 * hidden, dim=-1)
            kept_gates, kept = torch.baddbmm(self.c, h, self.u).split(2 * hidden, dim=-1)
            r, z = (gates + kept_gates).sigmoid().chunk(2, dim=-1)
            h = torch.lerp(torch.addcmul(candidate, r, kept).tanh(), h, z)
            states.append(h)
        features = self._joined(torch.stack(states, dim=2))
        if self.training:
            mask = torch.rand(features.shape, generator=self._generator) >= self.dropout
            features = features * mask / (1 - self.dropout)
        return features @ self.out[:, None] + self.out_bias[:, None]

    def _joined(self, states: torch.Tensor) -> torch.Tensor:
        if not self.team:
            return states
        teammates_mean = (states.sum(1, keepdim=True) - states) / max(1, states.shape[1] - 1)
        return torch.cat([states, teammates_mean], dim=-1)

    @torch.inference_mode()
    def by_restart(self, counts: np.ndarray) -> np.ndarray:
        """Return each restart's probabilities, as [restarts, rescuers, intervals, 3]."""
        return self(counts).double().softmax(-1).numpy()

    def probabilities(self, counts: np.ndarray) -> np.ndarray:
        return self.by_restart(counts).mean(axis=0)

    def save(self, folder: Path) -> None:
        save_file(self.state_dict(), folder / f"{self.name}.safetensors")


def load(folder: Path, options: BeliefOptions, name: str) -> Grus:
    network = Grus(options, name)
    try:
        network.load_state_dict(load_file(folder / f"{network.name}.safetensors"))
    except (OSError, RuntimeError, SafetensorError) as error:
        raise InputError(f"The weights in {folder} are missing or damaged. Train the model again.") from error
    return network


def fit(
    examples: Sequence[Example], options: BeliefOptions, name: str, progress: Progress = unwatched
) -> Grus:
    """Train a network, on one rescuer's sequence a step. Epochs alternate detected and coded intervals."""
    rng = np.random.default_rng(options.seed)
    network = Grus(options, name).train()
    apart = network.keeps_apart
    optimizer = torch.optim.Adam(network.parameters(), lr=options.learning_rate, fused=True)
    for epoch in range(options.epochs):
        missions = [example.sequences(epoch % 2 == 0, apart=apart) for example in examples]
        if options.truncate:
            missions += [
                e.sequences(epoch % 2 == 1, rng.uniform(0, e.mission.duration_s), apart) for e in examples
            ]
        if options.shuffle_labels:
            missions = _shuffled(missions, rng)
        steps = [
            (counts, row, sequence)
            for counts, labels in missions
            for row, sequence in enumerate(labels)
            if sequence.max() > UNLABELLED
        ]
        for done, step in enumerate(rng.permutation(len(steps)), start=1):
            counts, rescuer, labels = steps[step]
            logits = network(counts)[:, rescuer] if network.team else network(counts[rescuer, None])[:, 0]
            targets = torch.as_tensor(labels).expand(options.restarts, -1)
            loss = nn.functional.cross_entropy(logits.transpose(1, 2), targets, ignore_index=UNLABELLED)
            optimizer.zero_grad()
            # The loss is a mean over restarts, and each must get the gradient that it would get alone.
            (options.restarts * loss).backward()
            optimizer.step()
            progress(epoch * len(steps) + done, options.epochs * len(steps))
    return network.eval()


def _shuffled(missions: list[Sequences], rng: np.random.Generator) -> list[Sequences]:
    pool = rng.permutation(np.concatenate([labels.ravel() for _, labels in missions]))
    parts = np.split(pool, np.cumsum([labels.size for _, labels in missions])[:-1])
    return [
        Sequences(counts, part.reshape(labels.shape))
        for (counts, labels), part in zip(missions, parts, strict=True)
    ]
