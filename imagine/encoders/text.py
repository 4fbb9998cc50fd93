"""Text as a vector, from a transformers encoder whose upper layers are fine-tuned (paper, III-F2 and F3).

The frozen lower layers give the same states in every epoch, so training computes them once. By then
each word has absorbed its context, and the upper layers skip the filler words, which halves their cost.
"""

import copy
import string
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoTokenizer

from imagine.config import TextConfig
from imagine.encoders import worker_pool
from imagine.encoders.pretrained import best_device, load_backbone, locate, pinned
from imagine.errors import ModelError

_FILLER = frozenset(
    """a an the and or but nor so as if than then that which who whom whose when where while what
    of to in on at by for from with into onto about over under after before between through up out
    is are was were be been being has have had do does did will would can could may might must
    it its they them their there these those not no all any some more most only just even also very
    s t ll ve re d one own now ever never him yet both each other such too until ’ ‘ “ ” — – …""".split()
) | frozenset(string.punctuation) - {"!", "?", "#"}
_SHORT = 32  # tokens; a text this short, such as a title, keeps its filler
BATCH_TOKENS = 1024


def like_length_batches(lengths: Sequence[float], tokens: int, most: int = 32) -> Iterator[list[int]]:
    """Indices in batches that need little padding, each of about `tokens` tokens."""
    batch: list[int] = []
    for index in np.argsort(lengths, kind="stable").tolist():
        if batch and (lengths[index] * (len(batch) + 1) > tokens or len(batch) == most):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


class TextEncoder(nn.Module):
    def __init__(self, config: TextConfig) -> None:
        super().__init__()
        folder = locate(config)
        self.config = pinned(config, folder)
        self.device = best_device()
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.network = load_backbone(folder).to(self.device)
        self.width: int = self.network.config.hidden_size
        self._filler = {index for word, index in self.tokenizer.get_vocab().items() if word in _FILLER}
        if config.frozen_layers:
            if self.network.config.model_type not in {"bert", "mpnet", "roberta", "xlm-roberta"}:
                raise ModelError(f"{config.name} is not a BERT-like encoder; set text.frozen_layers to 0.")
            self.network.requires_grad_(False)
            self.network.encoder.layer[config.frozen_layers :].requires_grad_(True)

    def tunable(self) -> dict[str, nn.Parameter]:
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        if not texts:
            return []
        limit = self.config.max_tokens
        prefixed = [self.config.prefix + text[: 20 * limit] for text in texts]
        return self.tokenizer(prefixed, truncation=True, max_length=limit)["input_ids"]

    @torch.no_grad()
    def lower(self, tokens: Sequence[list[int]]) -> list[Tensor]:
        """What the tunable part reads of each text: the frozen layers' states, or with none the tokens."""
        if not self.config.frozen_layers:
            return [torch.tensor(ids) for ids in tokens]
        states: dict[int, Tensor] = {}
        for batch in like_length_batches([len(ids) for ids in tokens], BATCH_TOKENS):
            ids, mask = self._pad([torch.tensor(tokens[index]) for index in batch])
            hidden = self._run(slice(self.config.frozen_layers), self.network.embeddings(input_ids=ids), mask)
            hidden = hidden.half().cpu()
            for row, index in enumerate(batch):
                states[index] = hidden[row, self.kept(tokens[index])]
        return [states[index] for index in range(len(tokens))]

    def kept(self, ids: list[int]) -> list[int]:
        """The positions that go on above the frozen layers."""
        keep_all = len(ids) <= _SHORT or not self.config.drop_filler
        return [position for position, token in enumerate(ids) if keep_all or token not in self._filler]

    def last_layer(self, states: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """From `lower`'s states: each token's last state, and a mask that leaves the padding out."""
        padded, mask = self._pad(states)
        if self.config.frozen_layers:
            return self._run(slice(self.config.frozen_layers, None), padded.float(), mask), mask
        return self.network(input_ids=padded, attention_mask=mask.long()).last_hidden_state, mask

    def forward(self, states: Sequence[Tensor]) -> Tensor:
        hidden, mask = self.last_layer(states)
        return (hidden * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)

    def start(self, texts: Sequence[str], beside: int = 0) -> Callable[[], Tensor]:
        """Starts on the texts in the lanes. The result waits for their vectors; an empty text's is zeros."""
        rows = [row for row, text in enumerate(texts) if text]
        tokens = self.tokenize([texts[row] for row in rows])
        batches = list(like_length_batches([len(ids) for ids in tokens], BATCH_TOKENS))
        futures = worker_pool.start(
            [partial(self._vectors, [tokens[index] for index in batch]) for batch in batches], beside
        )

        def finish() -> Tensor:
            vectors = torch.zeros(len(texts), self.width)
            for batch, future in zip(batches, futures, strict=True):
                vectors[[rows[index] for index in batch]] = future.result()
            return vectors

        return finish

    @torch.no_grad()
    def token_states(self, texts: Sequence[str]) -> list[Tensor]:
        """The last layer for each text, without pooling."""
        states = self.lower(self.tokenize(texts))
        for batch in like_length_batches([len(state) for state in states], BATCH_TOKENS):
            for index, hidden, mask in zip(batch, *self.last_layer([states[index] for index in batch]), strict=True):
                states[index] = hidden[mask].half().cpu()
        return states

    @torch.no_grad()
    def _vectors(self, tokens: Sequence[list[int]]) -> Tensor:
        return self(self.lower(tokens)).cpu()

    def _pad(self, rows: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        padded = pad_sequence(list(rows), batch_first=True)
        mask = torch.arange(padded.shape[1]) < torch.tensor([len(row) for row in rows])[:, None]
        return padded.to(self.device), mask.to(self.device)

    def _run(self, layers: slice, hidden: Tensor, mask: Tensor) -> Tensor:
        """Through some of the layers, by a view of the encoder that has no others."""
        part = copy.copy(self.network.encoder)
        part._modules = {**part._modules, "layer": part.layer[layers]}
        return part(hidden, attention_mask=torch.where(mask, 0.0, -1e4)[:, None, None, :])[0]
