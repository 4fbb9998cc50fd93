"""Everything above the encoders: the level-1 classifier, the three branches and the gate (paper, III)."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, pad

from imagine.config import NetworkConfig
from imagine.features.inputs import Inputs, present
from imagine.model.branches import MULTIMODAL, TEXTUAL, VISUAL
from imagine.model.gate import EVIDENCE_WIDTH, Gate, allowed_branches, branch_evidence
from imagine.model.labels import GenreHeads, given
from imagine.model.layers import Blend, Branch, Fusion, Standardise
from imagine.model.lookalikes import Lookalikes
from imagine.model.manifest import Shape
from imagine.taxonomies.taxonomy import Taxonomy

_CONTEXT = 5


class TextHead(nn.Module):
    """What the text encoder is tuned through: the category, the genres, and whether the text is junk."""

    def __init__(self, width: int, categories: int, genres: int) -> None:
        super().__init__()
        self.category = nn.Linear(width, categories)
        self.genres = GenreHeads(width, categories, genres)
        self.junk = nn.Linear(width, 1)


class Seen(NamedTuple):
    """The inputs, scaled and grouped, and the latent of the level-1 classifier."""

    visual: Tensor
    textual: Tensor
    names: Tensor
    latent: Tensor


class TextParts(NamedTuple):
    vector: Tensor
    margins: Tensor
    lifts: Tensor
    familiar: Tensor
    length: Tensor


class Opinions(NamedTuple):
    """All that the blends and the gate read."""

    category: Tensor  # [books, opinions, categories]
    genres: Tensor  # [books, opinions, categories, genres]: each branch's own, then the others
    hidden: Tensor  # [books, 3, hidden]
    context: Tensor
    junk: Tensor  # [books, 2] logits, for the cover and the text
    allowed: Tensor
    vectors: Tensor  # for the published gate


class Output(NamedTuple):
    category: Tensor  # [books, categories] logits
    genres: Tensor  # [books, 3, categories, genres] logits
    gate: Tensor  # [books, 3] log-probabilities
    junk: Tensor

    def scores(self, category: Tensor | None = None) -> Tensor:
        """`[books, 3, genres]`, given a category: by default the predicted one."""
        return given(self.genres.transpose(1, 2), self.category.argmax(1) if category is None else category).sigmoid()


_READER, _WORDS, _COVER_READER, _COVER_WORDS, _RARE_WORDS, _LETTERING, _LOOKALIKES, _AUTHORS = range(3, 11)
_BLENDED = {
    MULTIMODAL: [MULTIMODAL, TEXTUAL, VISUAL, _READER, _WORDS, _RARE_WORDS, _LETTERING, _LOOKALIKES, _AUTHORS],
    VISUAL: [VISUAL, _COVER_READER, _COVER_WORDS, _LETTERING, _LOOKALIKES, _AUTHORS],
    TEXTUAL: [TEXTUAL, _READER, _WORDS, _RARE_WORDS, _AUTHORS],
}


class Network(nn.Module):
    thresholds: Tensor
    possible: Tensor

    def __init__(self, config: NetworkConfig, shape: Shape, taxonomy: Taxonomy) -> None:
        super().__init__()
        self.config, self.shape, self.max_genres = config, shape, taxonomy.max_genres
        grid = self.grid = (len(taxonomy.categories), len(shape.genres))
        textual = shape.text + sum(grid) + shape.lifts + 2
        visual, names = shape.cover + 1 + textual, 2 * (shape.graph + sum(grid) + 1)
        source = [shape.genres.index(genre.id) if genre.id in shape.genres else -1 for genre in taxonomy.genres]

        # A bundle of format 1 has no weights for the later opinions.
        heard = _AUTHORS + 1 if shape.lifts else _RARE_WORDS
        self.blended = {branch: [k for k in opinions if k < heard] for branch, opinions in _BLENDED.items()}

        self.cover_scale, self.text_scale = Standardise(shape.cover), Standardise(shape.text)
        self.reader = TextHead(shape.text, *grid)
        self.lookalikes = Lookalikes(shape.lookalikes, shape.cover, sum(grid))
        self.cover_junk, self.text_junk = nn.Linear(shape.cover + 3, 1), nn.Linear(shape.text + 3, 1)
        self.level1 = Fusion(visual + textual + names, config.latent, config.dropout)
        self.category = nn.Linear(config.latent, grid[0])
        self.category_blend = Blend(heard - _READER, _CONTEXT + 2, grid[:1])
        widths = {MULTIMODAL: visual + textual, VISUAL: visual, TEXTUAL: textual}
        self.branches = nn.ModuleList(
            Branch(width + names + config.latent, len(self.blended[branch]), _CONTEXT, grid, source, config)
            for branch, width in widths.items()
        )
        published = config.gate == "published"
        self.gate = Gate(shape.cover + shape.text, 128) if published else Gate(EVIDENCE_WIDTH, 16)
        self.register_buffer("thresholds", torch.full((3, grid[0], len(source)), 0.4))
        self.register_buffer("possible", torch.tensor(taxonomy.allowed), persistent=False)

    def branch(self, index: int) -> Branch:
        branch = self.branches[index]
        assert isinstance(branch, Branch)
        return branch

    def see(self, inputs: Inputs) -> Seen:
        cover = dropout(
            self.cover_scale(inputs.cover[:, :-1], present(inputs.cover)), self.config.input_dropout, self.training
        )
        visual = torch.cat([cover, inputs.cover[:, -1:], self._text(inputs.cover_text)], 1)
        names, textual = 3 * torch.cat([_authors(inputs), inputs.publisher], 1), self._text(inputs.text)
        return Seen(visual, textual, names, self.level1.fuse(visual, textual, names))

    def _parts(self, block: Tensor) -> TextParts:
        return TextParts(*block.split([self.shape.text, sum(self.grid), self.shape.lifts, 1, 1], 1))

    def _text(self, block: Tensor) -> Tensor:
        there, parts = present(block), self._parts(block)
        vector = self.text_scale(parts.vector, there)
        if self.training:
            vector = vector + self.config.text_noise * torch.randn_like(vector) * there[:, None]
        margins = 3 * (torch.cat([parts.margins, parts.familiar], 1) + 0.8) * there[:, None]
        return torch.cat([vector, margins, 2 * parts.lifts, parts.length / 2], 1)

    def think(self, seen: Seen, index: int) -> tuple[Tensor, Tensor]:
        """One branch's own logits, and its hidden layer."""
        own = {MULTIMODAL: (seen.visual, seen.textual), VISUAL: (seen.visual,), TEXTUAL: (seen.textual,)}[index]
        hidden = self.branch(index).fusion.fuse(*own, seen.names, seen.latent)
        return self.branch(index).heads(hidden), hidden

    def cover_clues(self, inputs: Inputs) -> Tensor:
        """What tells a cover from another picture: its vector, how unusual that is, and how much text it has."""
        cover = self.cover_scale(inputs.cover[:, :-1], present(inputs.cover))
        unusual = cover.square().sum(1, keepdim=True) / max(self.shape.cover, 1) - 1
        return torch.cat([cover / 10, unusual, present(inputs.cover_text)[:, None], inputs.cover_text[:, -1:]], 1)

    def text_clues(self, block: Tensor) -> Tensor:
        """What tells a description from junk: its vector, the text head's view, its familiar words and its length."""
        vector, _, _, familiar, length = self._parts(block)
        return torch.cat(
            [self.text_scale(vector, present(block)) / 3, self.reader.junk(vector), 6 * familiar, length], 1
        )

    def consult(self, inputs: Inputs) -> Opinions:
        seen, categories = self.see(inputs), self.grid[0]
        has_cover, has_text, has_cover_text = present(inputs.cover), present(inputs.text), present(inputs.cover_text)
        text, cover_text = self._parts(inputs.text), self._parts(inputs.cover_text)
        own, hidden = zip(*(self.think(seen, index) for index in range(3)), strict=True)
        junk = torch.cat([self.cover_junk(self.cover_clues(inputs)), self.text_junk(self.text_clues(inputs.text))], 1)
        junk = torch.where(torch.stack([has_cover, has_text], 1), junk, -10.0)
        counted = [
            *(pad(part.lifts, (0, sum(self.grid) - self.shape.lifts)) for part in (text, cover_text)),
            self.lookalikes(self.cover_scale(inputs.cover[:, :-1], has_cover)) * has_cover[:, None],
            2 * _authors(inputs)[:, self.shape.graph : -1],
        ]
        category = [
            self.category(seen.latent),
            self.reader.category(text.vector) * (has_text * (1 - junk[:, 1].sigmoid()))[:, None],
            2 * text.margins[:, :categories],
            self.reader.category(cover_text.vector) * has_cover_text[:, None],
            *(columns[:, :categories] for columns in counted),
        ]
        genres = [
            *own,
            self.reader.genres(text.vector) * has_text[:, None, None],
            2 * text.margins[:, None, categories:],
            self.reader.genres(cover_text.vector) * has_cover_text[:, None, None],
            2 * cover_text.margins[:, None, categories:],
            *(columns[:, None, categories:] for columns in counted),
        ]
        known = present(inputs.authors) | present(inputs.cover_authors)
        context = torch.stack(
            [~has_text, (inputs.text[:, -1] - 4.5) / 3 * has_text, has_cover, has_cover_text, known], 1
        )
        vectors = torch.cat([seen.visual[:, : self.shape.cover], seen.textual[:, : self.shape.text]], 1)
        return Opinions(
            torch.stack(category, 1),
            torch.stack(torch.broadcast_tensors(*genres), 1),
            torch.stack(hidden, 1),
            context,
            junk,
            allowed_branches(has_cover, has_text),
            vectors,
        )

    def blend_category(self, opinions: Opinions) -> Tensor:
        return self.category_blend(
            opinions.category.unbind(1)[: len(self.category_blend.mean)],
            torch.cat([opinions.context, opinions.junk.sigmoid()], 1),
        )

    def blend_genres(self, opinions: Opinions, index: int) -> Tensor:
        return self.branch(index).blend([opinions.genres[:, k] for k in self.blended[index]], opinions.context)

    def gate_features(self, opinions: Opinions, output: Output) -> Tensor:
        if self.config.gate == "published":
            return opinions.vectors
        facts = [
            opinions.junk.sigmoid() * 3,
            opinions.context[:, 1:2],
            opinions.context[:, 3:],
            output.category.softmax(1).amax(1, keepdim=True),
        ]
        return torch.cat([*facts, branch_evidence(output.scores())], 1).detach()

    def conclude(self, opinions: Opinions) -> Output:
        genres = [self.branch(i).rules(self.blend_genres(opinions, i), opinions.hidden[:, i]) for i in range(3)]
        output = Output(
            self.blend_category(opinions),
            torch.stack(genres, 1).masked_fill(~self.possible, -30.0),
            torch.empty(0),
            opinions.junk,
        )
        return output._replace(gate=self.gate.route(self.gate_features(opinions, output), opinions.allowed))

    def forward(self, inputs: Inputs) -> Output:
        return self.conclude(self.consult(inputs))

    def choose(self, output: Output) -> Tensor:
        """`[books, 3, genres]`: the genres that each branch names."""
        return pick(output.scores(), self.thresholds.transpose(0, 1)[output.category.argmax(1)], self.max_genres)


def _authors(inputs: Inputs) -> Tensor:
    return torch.where(present(inputs.authors)[:, None], inputs.authors, inputs.cover_authors)


def pick(scores: Tensor, thresholds: Tensor | float, most: int) -> Tensor:
    """The scores over their thresholds: at least the best one, and at most `most`."""
    over = scores >= thresholds
    best = (scores + over).topk(min(most, scores.shape[-1])).indices
    chosen = torch.zeros_like(over).scatter(-1, best, True) & over
    return chosen.scatter(-1, best[..., :1], True)


def parameters_of(modules: Sequence[nn.Module]) -> list[nn.Parameter]:
    return [parameter for module in modules for parameter in module.parameters()]
