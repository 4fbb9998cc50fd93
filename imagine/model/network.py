"""Everything above the encoders: the level-1 classifier, the three branches and the gate (paper, III).

`embed` runs the trained layers, `expert_logits` asks every expert, and `combine` stacks their logits and routes each book.
"""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import dropout

from imagine.batch import Batch
from imagine.errors import InputError
from imagine.features.inputs import Inputs, TextInput
from imagine.model.branches import BRANCHES, MULTIMODAL, TEXTUAL, VISUAL
from imagine.model.context import context_of
from imagine.model.decisions import choose_nodes, scores_given_category
from imagine.model.embedding import Embedding
from imagine.model.experts import EXPERTS
from imagine.model.gates import EvidenceGate, Gate, PublishedGate, allowed_branches
from imagine.model.label_adapter import LabelAdapter
from imagine.model.layers import Fusion, GenreHeads, Standardise, TextHead
from imagine.model.manifest import Manifest
from imagine.model.stacker import ExpertLogits, Stacker


@dataclass
class FusionInputs(Batch):
    """The inputs, scaled and grouped, and the latent of the level-1 classifier."""

    visual: Tensor
    textual: Tensor
    names: Tensor
    latent: Tensor


@dataclass
class NetworkOutput(Batch):
    category: Tensor  # [books, categories] logits
    logits: Tensor  # [books, 3, nodes]: each node given its parent
    gate_features: Tensor
    gate: Tensor  # [books, 3] log-probabilities
    junk: Tensor  # [books, 2]: the probability that the cover, and the text, says nothing


class Branch(nn.Module):
    """A level-2 module (III-B2 to III-D): its own classifier, the stacker of its experts, and what retraining adds."""

    def __init__(self, width: int, experts: list[str], manifest: Manifest) -> None:
        super().__init__()
        config, trained = manifest.config.network, manifest.trained_tree
        self.fusion = Fusion(width, config.hidden, config.dropout)
        self.heads = GenreHeads(config.hidden, trained)
        self.stacker = Stacker(experts, config.context, trained, slice(1, None))
        new_logit = manifest.config.constants.new_label_logit
        self.adapter = LabelAdapter(config.hidden, trained, manifest.taxonomy.tree, new_logit)


class Network(nn.Module):
    """The output is for the nodes of `tree`. Everything before the adapters is for those of `trained_tree`."""

    thresholds: Tensor  # [3, nodes]

    def __init__(self, manifest: Manifest) -> None:
        super().__init__()
        config = self.config = manifest.config.network
        shape, trained = manifest.shape, manifest.trained_tree
        self.constants, self.max_genres = manifest.config.constants, manifest.taxonomy.max_genres
        self.tree, self.trained_tree = manifest.taxonomy.tree, trained
        stacked = {
            stacker: [name for name in names if config.lookalikes or name != "similar_covers"]
            for stacker, names in config.experts
        }
        if unknown := set(chain(*stacked.values())) - set(EXPERTS):
            raise InputError(f"There is no expert {min(unknown)!r}. The experts are: {', '.join(EXPERTS)}.")

        textual = shape.text + trained.column_count + shape.lifts + 2
        visual, names = shape.cover + 1 + textual, 2 * (shape.graph + trained.column_count + 1)
        self.cover_scale, self.text_scale = Standardise(shape.cover), Standardise(shape.text)
        self.text_head = TextHead(shape.text, trained)
        self.cover_junk, self.text_junk = nn.Linear(shape.cover + 3, 1), nn.Linear(shape.text + 3, 1)
        self.level1 = Fusion(visual + textual + names, config.latent, config.dropout)
        self.category = nn.Linear(config.latent, trained.category_count)
        self.experts = nn.ModuleDict(
            {name: EXPERTS[name](trained, self.constants) for name in chain(*stacked.values())}
        )
        self.category_stacker = Stacker(
            stacked["category"], (*config.context, "junk_cover", "junk_text"), trained, slice(1)
        )
        widths = {MULTIMODAL: visual + textual, VISUAL: visual, TEXTUAL: textual}
        self.branches = [
            Branch(widths[k] + names + config.latent, stacked[name], manifest) for k, name in enumerate(BRANCHES)
        ]
        for name, branch in zip(BRANCHES, self.branches, strict=True):
            self.add_module(name, branch)
        self.gate: Gate = (
            PublishedGate(shape.cover + shape.text, config.published_gate_hidden)
            if config.gate == "published"
            else EvidenceGate(config.evidence_gate_hidden, self.constants)
        )
        self.register_buffer("thresholds", torch.full((3, len(self.tree)), 0.4))

    @property
    def device(self) -> torch.device:
        return self.thresholds.device

    def level1_parameters(self) -> list[nn.Parameter]:
        return [*self.level1.parameters(), *self.category.parameters()]

    def branch_parameters(self) -> list[nn.Parameter]:
        return [
            weight for branch in self.branches for weight in (*branch.fusion.parameters(), *branch.heads.parameters())
        ]

    def fusion_inputs(self, inputs: Inputs) -> FusionInputs:
        cover = dropout(
            self.cover_scale(inputs.cover.vector, inputs.cover.mask), self.config.input_dropout, self.training
        )
        visual = torch.cat([cover, inputs.cover.mask[:, None], self._scaled_text(inputs.cover_text)], 1)
        names = self.constants.name_scale * torch.cat([inputs.any_authors.joined(), inputs.publisher.joined()], 1)
        textual = self._scaled_text(inputs.text)
        return FusionInputs(visual, textual, names, self.level1.fuse(visual, textual, names))

    def _scaled_text(self, text: TextInput) -> Tensor:
        vector, scales = self.text_scale(text.vector, text.mask), self.constants
        if self.training:
            vector = vector + self.config.text_noise * torch.randn_like(vector) * text.mask[:, None]
        margins = (torch.cat([text.margins, text.familiarity], 1) + scales.margin_offset) * text.word_mask[:, None]
        lifts, length = scales.lift_scale * text.lifts, scales.length_scale * text.log_words
        return torch.cat([vector, scales.margin_scale * margins, lifts, length], 1)

    def branch_logits(self, fused: FusionInputs, index: int) -> tuple[Tensor, Tensor]:
        """One branch's own logits for all nodes, and its hidden layer."""
        own = {MULTIMODAL: (fused.visual, fused.textual), VISUAL: (fused.visual,), TEXTUAL: (fused.textual,)}[index]
        hidden = self.branches[index].fusion.fuse(*own, fused.names, fused.latent)
        return torch.cat([self.category(fused.latent), self.branches[index].heads(hidden)], 1), hidden

    def cover_junk_features(self, inputs: Inputs) -> Tensor:
        """What tells a cover from another picture: its vector, how unusual that is, and how much text it has."""
        cover, text = self.cover_scale(inputs.cover.vector, inputs.cover.mask), inputs.cover_text
        unusual = cover.square().sum(1, keepdim=True) / max(cover.shape[1], 1) - 1
        return torch.cat([self.constants.junk_cover_scale * cover, unusual, text.mask[:, None], text.log_words], 1)

    def text_junk_features(self, text: TextInput) -> Tensor:
        """What tells a description from junk: its vector, the text head's junk logit, its familiar words and its length."""
        vector = self.constants.junk_text_scale * self.text_scale(text.vector, text.mask)
        familiarity = self.constants.junk_familiarity_scale * text.familiarity
        return torch.cat([vector, self.text_head.junk(text.vector), familiarity, text.log_words], 1)

    def embed(self, inputs: Inputs) -> Embedding:
        fused = self.fusion_inputs(inputs)
        logits, hidden = zip(*(self.branch_logits(fused, index) for index in range(3)), strict=True)
        junk = [self.cover_junk(self.cover_junk_features(inputs)), self.text_junk(self.text_junk_features(inputs.text))]
        return Embedding(
            inputs=inputs,
            cover=self.cover_scale(inputs.cover.vector, inputs.cover.mask),
            hidden=torch.stack(hidden, 1),
            branch_logits=torch.stack(logits, 1),
            text_logits=self.text_head(inputs.text.vector),
            cover_text_logits=self.text_head(inputs.cover_text.vector),
            junk=torch.cat(junk, 1).masked_fill(~torch.stack([inputs.cover.mask, inputs.text.mask], 1), -torch.inf),
        )

    def expert_logits(self, inputs: Inputs) -> ExpertLogits:
        embedding = self.embed(inputs)
        return ExpertLogits(
            logits={name: expert(embedding) for name, expert in self.experts.items()},
            context=context_of(embedding, self.constants),
            hidden=embedding.hidden,
            vectors=torch.cat([embedding.cover, self.text_scale(inputs.text.vector, inputs.text.mask)], 1),
            allowed=allowed_branches(inputs.cover.mask, inputs.text.mask),
        )

    def combine(self, experts: ExpertLogits) -> NetworkOutput:
        category, genres = self.category_stacker(experts), self.tree.genres
        adapted = (
            branch.adapter(branch.stacker(experts), experts.hidden[:, k]) for k, branch in enumerate(self.branches)
        )
        logits = torch.stack([torch.cat([category, below], 1) for below in adapted], 1)
        score, best = category.softmax(1).max(1)
        in_category = torch.as_tensor(self.tree.category[genres], device=self.device) == best[:, None]
        features = self.gate.features(experts, score, logits[..., genres].sigmoid() * in_category[:, None])
        junk = torch.stack([experts.context["junk_cover"], experts.context["junk_text"]], 1)
        return NetworkOutput(category, logits, features, self.gate(features, experts.allowed), junk)

    def forward(self, inputs: Inputs) -> NetworkOutput:
        return self.combine(self.expert_logits(inputs))

    def scores(self, output: NetworkOutput) -> np.ndarray:
        """`[books, 3, nodes]`: the probability of each node given its category."""
        return scores_given_category(output.logits.cpu().numpy(), self.tree)

    def choose(self, output: NetworkOutput) -> np.ndarray:
        """`[books, 3, nodes]`: the nodes that each branch names."""
        category = output.category.argmax(1, keepdim=True).cpu().numpy()
        return choose_nodes(self.scores(output), self.thresholds.cpu().numpy(), category, self.tree, self.max_genres)
