"""The paper's communication model: a pretrained encoder and a small head, fine-tuned together."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn

from models_engine.errors import InputError
from models_engine.networks.device import best_device, seeded
from models_engine.progress import Progress, unwatched
from models_engine.usar.utterances.keywords import TalkClassifier
from models_engine.usar.utterances.options import UtteranceOptions

ENCODER_FOLDER, HEAD_FILE = "encoder", "head.safetensors"
# On a CPU, one more pass through the encoder costs about as much as this many tokens.
PASS_COST_TOKENS = 64
TOKENS_PER_BATCH = {"cpu": 768}
GPU_TOKENS_PER_BATCH = 16_384


class Bert(nn.Module, TalkClassifier):
    name = "bert"

    def __init__(self, encoder: str, options: UtteranceOptions, revision: str = "") -> None:
        super().__init__()
        self.options, self.topic, self.threshold = options, options.chosen_topic, options.threshold
        self.tokenizer, self.encoder = _pretrained(encoder, revision)
        self.head = nn.Sequential(
            nn.Dropout(options.dropout),
            nn.Linear(self.encoder.config.hidden_size, options.hidden_size),
            nn.ReLU(),
            nn.Linear(options.hidden_size, 1),
        )
        self.device = best_device()
        self.to(self.device).eval()

    @property
    def learning_rate(self) -> float:
        return self.options.rate_for(self.encoder.num_parameters())

    def tokens(self, texts: Sequence[str]) -> list[list[int]]:
        limit = min(self.options.max_tokens, self.encoder.config.max_position_embeddings)
        return (
            self.tokenizer(list(texts), truncation=True, max_length=limit)["input_ids"] if len(texts) else []
        )

    def forward(self, utterances: Sequence[list[int]]) -> torch.Tensor:
        """Return a logit for each utterance, given its token ids."""
        lengths = np.array([len(tokens) for tokens in utterances])
        present = np.arange(lengths.max()) < lengths[:, None]
        padded = np.full(present.shape, self.tokenizer.pad_token_id)
        padded[present] = np.concatenate(utterances)
        mask = torch.as_tensor(present, device=self.device)
        ids = torch.as_tensor(padded, device=self.device)
        states = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        if self.options.pooling == "first":
            return self.head(states[:, 0])[:, 0]
        return self.head((states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))[:, 0]

    @torch.inference_mode()
    def probabilities(self, texts: Sequence[str], progress: Progress = unwatched) -> np.ndarray:
        """Return each text's probability. A repeated text is read once, and batches hold texts of like length."""
        places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        tokens = self.tokens(list(places))
        waiting = sorted(range(len(tokens)), key=lambda place: -len(tokens[place]))
        budget = TOKENS_PER_BATCH.get(self.device.type, GPU_TOKENS_PER_BATCH)
        found, done = np.zeros(len(tokens)), 0
        while done < len(tokens):
            batch = waiting[done : done + max(1, budget // len(tokens[waiting[done]]))]
            found[batch] = self([tokens[place] for place in batch]).sigmoid().cpu().numpy()
            done += len(batch)
            progress(done, len(tokens))
        return found[[places[text] for text in texts]]

    def save(self, folder: Path) -> None:
        self.encoder.save_pretrained(folder / ENCODER_FOLDER)
        self.tokenizer.save_pretrained(folder / ENCODER_FOLDER)
        save_file(self.head.state_dict(), folder / HEAD_FILE)


def load(folder: Path, options: UtteranceOptions) -> Bert:
    damaged = InputError(f"The weights in {folder} are missing or damaged. Train the model again.")
    if not (folder / ENCODER_FOLDER).is_dir():
        raise damaged
    network = Bert(str(folder / ENCODER_FOLDER), options)
    try:
        network.head.load_state_dict(load_file(folder / HEAD_FILE))
    except (OSError, RuntimeError, SafetensorError) as error:
        raise damaged from error
    return network


def fine_tune(
    texts: Sequence[str], positive: np.ndarray, options: UtteranceOptions, progress: Progress = unwatched
) -> Bert:
    progress(0, 1)
    rng = np.random.default_rng(options.seed)
    rows = np.repeat(np.arange(len(texts)), np.where(positive, options.repeats, 1))
    with seeded(options.seed):
        network = Bert(options.encoder, options, commit_of(options.encoder, options.revision)).train()
        tokens = network.tokens(texts)
        lengths = np.array([len(utterance) for utterance in tokens])
        targets = torch.tensor(positive, dtype=torch.float32, device=network.device)
        optimizer = torch.optim.Adam(network.parameters(), lr=network.learning_rate, fused=True)
        words = network.encoder.get_input_embeddings()
        if network.device.type == "cpu":
            # A pass adds its few rows to one kept gradient, and makes no new one of the vocabulary's size.
            words.sparse, words.weight.grad = True, torch.zeros_like(words.weight)
        for epoch in range(options.epochs):
            order = rng.permutation(rows)
            for start in range(0, len(order), options.batch_size):
                batch = order[start : start + options.batch_size]
                optimizer.zero_grad(set_to_none=False)
                for part in by_length(batch, lengths) if network.device.type == "cpu" else [batch]:
                    logits = network([tokens[row] for row in part])
                    loss = nn.functional.binary_cross_entropy_with_logits(
                        logits, targets[part], reduction="sum"
                    )
                    (loss / len(batch)).backward()
                optimizer.step()
                progress(epoch * len(order) + start + len(batch), options.epochs * len(order))
    return network.eval()


def by_length(batch: np.ndarray, lengths: np.ndarray) -> Iterator[np.ndarray]:
    """Yield a batch in parts that need little padding. Their gradients add up to the whole batch's."""
    batch = batch[np.argsort(lengths[batch], kind="stable")]
    saved = np.arange(1, len(batch) + 1) * (lengths[batch[-1]] - lengths[batch])
    if saved.max() <= PASS_COST_TOKENS:
        yield batch
    else:
        for part in np.split(batch, [saved.argmax() + 1]):
            yield from by_length(part, lengths)


def commit_of(encoder: str, revision: str) -> str:
    """Return the commit on Hugging Face that a revision names, or the newest. A folder has none.

    Loading by commit also keeps transformers from asking a public service to convert weights to safetensors.
    """
    if Path(encoder).is_dir():
        if revision:
            raise InputError(f"{encoder} is a folder, which has no revision. Leave the revision empty.")
        return ""
    try:
        # The cache keeps each file in a folder that is named after its commit.
        return Path(hf_hub_download(encoder, "config.json", revision=revision or None)).parent.name
    except Exception as error:  # As in _pretrained.
        raise _not_downloaded(f"{encoder} at the revision {revision}" if revision else encoder) from error


def _not_downloaded(name: str) -> InputError:
    return InputError(
        f"The encoder {name} is not a folder, and could not be downloaded from Hugging Face. Check the name, the "
        "connection and that it has safetensors weights, or name a folder that holds the encoder. `keywords` "
        "needs no download."
    )


def _pretrained(name: str, commit: str) -> tuple[Any, Any]:
    # The library's report of the unused pretraining head reads like a fault, and its bars tear ours.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source: dict[str, Any] = {"trust_remote_code": False} | ({"revision": commit} if commit else {})
    try:
        encoder = transformers.AutoModel.from_pretrained(
            name, use_safetensors=True, dtype=torch.float32, **source
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **source)
    except Exception as error:  # The hub, its HTTP client and each file's parser have errors of their own.
        if Path(name).is_dir():
            raise InputError(
                f"{name} holds no usable encoder. It needs config.json, model.safetensors and a tokenizer."
            ) from error
        raise _not_downloaded(name) from error
    config = encoder.config
    if (
        config.is_encoder_decoder
        or tokenizer.pad_token_id is None
        or not hasattr(config, "max_position_embeddings")
    ):
        raise InputError(f"{name} is not a text encoder of BERT's kind.")
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise InputError(f"{name} lacks its tokenizer's vocabulary (tokenizer.json or vocab.txt).")
    return tokenizer, encoder
