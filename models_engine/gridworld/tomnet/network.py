"""ToMnet's three nets, and their training loop.

character   a GRU reads each past walk, and the embeddings are summed
mental      a GRU reads the present walk, up to each moment
prediction  from both and the grid: the next action, the object consumed, and the successor representation

Each net runs once for every object's place, with shared weights, and gets the other places' mean as context.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from models_engine.errors import InputError
from models_engine.gridworld.tomnet.features import CELLS_PER_UNIT, FEATURES, UNKNOWN, Example, Seen
from models_engine.gridworld.tomnet.options import TomnetOptions
from models_engine.gridworld.world import ACTIONS, SIZE
from models_engine.networks.device import best_device, seeded
from models_engine.progress import Progress

WEIGHTS = "tomnet.safetensors"
EMBEDDING = 8
SUCCESSOR_WIDTH = 8


class Heads(NamedTuple):
    """The network's outputs, as logits, with a row for each moment of each walk."""

    actions: torch.Tensor
    places: torch.Tensor
    hidden: torch.Tensor
    """[moment, place, width]: the last hidden layer, which `Tomnet.successors` takes."""


class Tomnet(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.character = nn.GRU(FEATURES, width // 2, batch_first=True)
        self.embedding = _layers(width, width, 2 * EMBEDDING)
        self.mental = nn.GRU(FEATURES, width // 2, batch_first=True)
        self.prediction = _layers(FEATURES + width // 2 + 2 * EMBEDDING + 1, width, width)
        self.compared = _layers(2 * width, width, width)
        self.place_head, self.action_head = nn.Linear(width, 1), nn.Linear(width, len(ACTIONS))
        self.successor_context = nn.Linear(width, SUCCESSOR_WIDTH)
        self.successor_head = _layers(SUCCESSOR_WIDTH + 3, 2 * SUCCESSOR_WIDTH, 1)

    def embed(self, walks: Sequence[Seen]) -> torch.Tensor:
        """Return the character embeddings of past walks, as [walk, colour, EMBEDDING].

        If objects were swapped, a place counts towards both its first colour and its last.
        """
        features, colour_now, lengths = self._padded(walks)
        ends = torch.arange(len(walks)), lengths - 1
        last_states = _read(self.character, features)[ends]
        as_first, as_last = self.embedding(_with_mean(last_states)).chunk(2, dim=-1)
        return as_first + _of_colours(as_last, colour_now[ends].argsort(dim=-1))

    def forward(self, walks: Sequence[Seen], character: torch.Tensor, past_walks: torch.Tensor) -> Heads:
        """Predict at every moment of each walk. `character` sums the embeddings of its `past_walks` walks."""
        features, colour_now, lengths = self._padded(walks)
        walk, moment = (torch.arange(features.shape[1]) < lengths[:, None]).nonzero(as_tuple=True)
        # Scaled so, a sum stays within the range that was trained on, however many walks it holds.
        share = (1 / (1 + past_walks))[walk, None, None].expand(-1, features.shape[2], 1)
        of_colours = character[walk] * share
        mental = _read(self.mental, features)[walk, moment]
        given = (
            features[walk, moment],
            mental,
            of_colours,
            _of_colours(of_colours, colour_now[walk, moment]),
            share,
        )
        hidden = self.compared(_with_mean(self.prediction(torch.cat(given, dim=-1)).relu())).relu()
        places = self.place_head(hidden)[..., 0]
        # The action's probability is a mixture over the places that the agent may be making for.
        joint = places.log_softmax(-1)[..., None] + self.action_head(hidden).log_softmax(-1)
        actions = joint.logsumexp(1)
        return Heads(actions, places, hidden)

    def successors(
        self, hidden: torch.Tensor, here: torch.Tensor, places: torch.Tensor, size: int
    ) -> torch.Tensor:
        """Return logits of where the agent will spend its time, as [moment, cell].

        `here` is the agent's cell, as [moment, 2]. `places` are the objects' cells, as [moment, place, 2].
        """
        cells = torch.cartesian_prod(*[torch.arange(size, device=hidden.device)] * 2)
        to_agent, to_place = ((cells - at[..., None, :]).abs().sum(-1) for at in (here[:, None], places))
        detour = to_agent + to_place - (places - here[:, None]).abs().sum(-1, keepdim=True)
        lie = torch.stack([to_agent.expand_as(detour), to_place, detour], dim=-1) / CELLS_PER_UNIT
        context = self.successor_context(hidden)[:, :, None].expand(-1, -1, len(cells), -1)
        by_place = self.successor_head(torch.cat([context, lie], dim=-1))[..., 0].log_softmax(-1)
        return (self.place_head(hidden).log_softmax(1) + by_place).logsumexp(1)

    def in_turn(self, agents: Sequence[Sequence[Example]]) -> Heads:
        """Predict each agent's walks in turn, given its earlier ones. All agents must have equally many."""
        examples = [example for walks in agents for example in walks]
        embedded = self.embed([example.as_past for example in examples]).unflatten(0, (len(agents), -1))
        past_walks = torch.arange(len(agents[0]), device=embedded.device).repeat(len(agents))
        return self(
            [example.seen for example in examples], (embedded.cumsum(1) - embedded).flatten(0, 1), past_walks
        )

    @torch.inference_mode()
    def character_of(self, walk: Seen) -> np.ndarray:
        return self.embed([walk])[0].cpu().numpy()

    @torch.inference_mode()
    def forecast(self, walk: Seen, past: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Return the probabilities of each next action and each goal. `past` has results of `character_of`."""
        character = torch.tensor(sum(past, np.zeros((walk.features.shape[1], EMBEDDING), np.float32)))[None]
        actions, places, _ = self(
            [walk], character.to(self.device), torch.tensor([len(past)], device=self.device)
        )
        return actions[-1].cpu().double().softmax(-1).numpy(), places[-1].cpu().double().softmax(-1).numpy()

    @property
    def device(self) -> torch.device:
        return self.place_head.weight.device

    def _padded(self, walks: Sequence[Seen]) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        features, colour_now = (
            pad_sequence(list(map(torch.from_numpy, part)), batch_first=True).to(self.device)
            for part in zip(*walks, strict=True)
        )
        return features, colour_now, torch.tensor([len(walk.features) for walk in walks])


def _layers(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


def _read(gru: nn.GRU, features: torch.Tensor) -> torch.Tensor:
    """Return the GRU's states as [walk, moment, place, unit], reading each place as its own sequence."""
    states, _ = gru(features.transpose(1, 2).flatten(0, 1))
    return states.unflatten(0, (len(features), -1)).transpose(1, 2)


def _with_mean(by_place: torch.Tensor) -> torch.Tensor:
    return torch.cat([by_place, by_place.mean(-2, keepdim=True).expand_as(by_place)], dim=-1)


def _of_colours(values: torch.Tensor, order: torch.Tensor) -> torch.Tensor:
    return values.gather(1, order[..., None].expand_as(values))


def loss(network: Tomnet, agents: Sequence[Sequence[Example]], rng: np.random.Generator) -> torch.Tensor:
    """Return the sum of the three heads' cross-entropies.

    The successor representation is costly, so it is scored at only a few random moments.
    """
    heads, examples = network.in_turn(agents), [example for walks in agents for example in walks]

    def joined(name: str) -> torch.Tensor:
        return torch.from_numpy(np.concatenate([getattr(each, name) for each in examples])).to(network.device)

    actions, places = joined("actions"), joined("places")
    total = sum(
        cross_entropy(logits, truth, ignore_index=UNKNOWN, reduction="sum") / len(truth)
        for logits, truth in ((heads.actions, actions), (heads.places, places))
    )
    starts = np.cumsum([0, *(len(example.actions) for example in examples)])
    numbers = rng.integers(len(examples), size=2 * len(agents)).tolist()
    drawn = [(examples[number], int(rng.integers(len(examples[number].actions)))) for number in numbers]
    parts = [(example.path[moment], example.objects, example.occupancy(moment)) for example, moment in drawn]
    here, objects, occupancy = (
        torch.from_numpy(np.array(part)).to(network.device) for part in zip(*parts, strict=True)
    )
    hidden = heads.hidden[(starts[numbers] + [moment for _, moment in drawn]).tolist()]
    return total + 0.1 * cross_entropy(network.successors(hidden, here, objects, SIZE), occupancy)


def fit(
    draw_agents: Callable[[np.random.Generator], list[list[Example]]],
    options: TomnetOptions,
    progress: Progress,
) -> Tomnet:
    rng = np.random.default_rng(options.seed)
    with seeded(options.seed):
        network = Tomnet(options.width).to(best_device())
    optimizer = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, options.learning_rate, options.steps + 1, pct_start=0.1
    )
    for step in range(options.steps):
        progress(step, options.steps)
        optimizer.zero_grad()
        loss(network, draw_agents(rng), rng).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        schedule.step()
    return network.eval()


def save(network: Tomnet, folder: Path) -> None:
    save_file(
        {name: weights.cpu().clone() for name, weights in network.state_dict().items()}, folder / WEIGHTS
    )


@lru_cache(maxsize=4)
def load(folder: Path, width: int, changed_ns: int) -> Tomnet:
    """Load a trained network onto the CPU, since one walk is too little work for a GPU.

    `changed_ns` only keys the cache, so that a retrained folder is read again.
    """
    network = Tomnet(width)
    try:
        network.load_state_dict(load_file(folder / WEIGHTS))
    except (OSError, RuntimeError, SafetensorError) as error:
        raise InputError(f"The weights in {folder} are missing or damaged. Train the model again.") from error
    return network.eval()
