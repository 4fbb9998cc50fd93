"""The knowledge graph of authors, publishers, categories and genres, embedded by PyKEEN (paper, III-F4).

A training book's own labels are among its author's edges, so its author's vector would give them away.
Each name therefore also gets a copy for every fold, with only the other folds' edges. The copies share
the label nodes, which puts all of them in one space.
"""

import logging
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from imagine.books.book import Book
from imagine.config import Config
from imagine.features.names import NameTable, author_keys, publisher_keys
from imagine.model.targets import Targets
from imagine.progress import track
from imagine.taxonomies.tree import LabelTree

RELATIONS = (
    "author-publisher",
    "author-category",
    "author-genre",
    "publisher-category",
    "publisher-genre",
    "category-genre",
)
# A name's relation to a genre follows its relation to a category.
_AUTHOR_PUBLISHER, _AUTHOR_CATEGORY, _PUBLISHER_CATEGORY, _CATEGORY_GENRE = 0, 1, 3, 5
_BATCH = 8192


@dataclass
class Graph:
    names: NameTable
    folds: list[NameTable]  # `names` as it would be without each fold's books
    anchors: dict[str, Tensor]  # label and relation embeddings, which later names are fitted around


def fit_graph(
    books: Sequence[Book],
    targets: Targets,
    tree: LabelTree,
    fold: Tensor,
    config: Config,
    known: NameTable | None = None,
    anchors: dict[str, Tensor] | None = None,
) -> Graph:
    """`targets` is by label column. Sub-genres are counted, but get no edges. Names that are `known` keep their vectors."""
    edges, categories = targets.nodes[:, : int((tree.column_level <= 1).sum())].bool(), tree.category_count
    authors, publishers = [author_keys(book) for book in books], [publisher_keys(book) for book in books]
    names = [a + p for a, p in zip(authors, publishers, strict=True)]
    base = _with_new_keys(known, [key for keys in names for key in keys], config.graph.width, tree.column_count)
    fixed_keys = known.rows if known else {}

    nodes: dict[Hashable, int] = {("label", column): column for column in range(edges.shape[1])}
    folds, name_folds = fold.tolist(), defaultdict(set)
    for keys, own in zip(names, folds, strict=True):
        for key in keys:
            name_folds[key].add(own)
    triples: set[tuple[int, int, int]] = set()

    def node(*name: Hashable) -> int:
        return nodes.setdefault(name, len(nodes))

    for row, true in enumerate(edges.tolist()):
        columns = [column for column, holds in enumerate(true) if holds]
        triples.update((columns[0], _CATEGORY_GENRE, column) for column in columns[1:])
        for first_relation, keys in ((_AUTHOR_CATEGORY, authors[row]), (_PUBLISHER_CATEGORY, publishers[row])):
            for key in (key for key in keys if key not in fixed_keys):
                for copy in (None, *(name_folds[key] - {folds[row]})):
                    head = node(key, copy)
                    triples.update((head, first_relation + (column >= categories), column) for column in columns)
                    if first_relation == _AUTHOR_CATEGORY:
                        triples.update(
                            (head, _AUTHOR_PUBLISHER, node(publisher, None))
                            for publisher in publishers[row]
                            if publisher not in fixed_keys
                        )

    vectors, anchors = _embed(torch.tensor(sorted(triples)), len(nodes), edges.shape[1], config, anchors)
    member, labels = (
        base.membership(names),
        targets.imputed(base.counts.sum(0) / base.books.sum().clamp(min=1) if known else None),
    )

    def table(without: int | None) -> NameTable:
        rows = (fold != (-1 if without is None else without)).numpy()
        added = member[rows].T
        own = base.vectors.clone()
        fresh = [key for key in name_folds if key not in fixed_keys]
        own[[base.rows[key] for key in fresh]] = vectors[[nodes.get((key, without), nodes[key, None]) for key in fresh]]
        counts = base.counts + torch.from_numpy(added @ labels.numpy()[rows])
        return NameTable(base.keys, own, counts, base.books + torch.from_numpy(added.sum(1).A1))

    return Graph(table(None), [table(without) for without in range(config.folds)], anchors)


def _with_new_keys(known: NameTable | None, keys: list[int], width: int, labels: int) -> NameTable:
    """`known`, with an empty row for each new key."""
    new = sorted(set(keys) - set(known.rows if known else ()))
    parts = [
        torch.tensor(new, dtype=torch.long),
        torch.zeros(len(new), width),
        torch.zeros(len(new), labels),
        torch.zeros(len(new)),
    ]
    if known:
        old = (known.keys, known.vectors, known.counts, known.books)
        parts = [torch.cat(pair) for pair in zip(old, parts, strict=True)]
    return NameTable(*parts)


def _embed(
    triples: Tensor, nodes: int, labels: int, config: Config, anchors: dict[str, Tensor] | None
) -> tuple[Tensor, dict[str, Tensor]]:
    """Margin ranking against edges whose tail is swapped for another of that relation's."""
    from pykeen.models import model_resolver
    from pykeen.triples import KGInfo

    logging.getLogger("pykeen").setLevel(logging.ERROR)
    info = KGInfo(num_entities=nodes, num_relations=len(RELATIONS), create_inverse_triples=False)
    model = model_resolver.make(
        config.graph.model, triples_factory=info, embedding_dim=config.graph.width, random_seed=config.seed
    )
    shared = {
        name: weight.data[: labels if name.startswith("entity") else None] for name, weight in model.named_parameters()
    }
    optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
    by_relation = (
        [torch.nonzero(triples[:, 1] == relation)[:, 0] for relation in range(len(RELATIONS))] if len(triples) else []
    )
    tails = [triples[rows, 2].unique() for rows in by_relation]
    epochs = config.graph.epochs if len(triples) else 0
    for _ in track(range(epochs), "Embedding the graph", epochs):
        wrong = triples.clone()
        for rows, choices in zip(by_relation, tails, strict=True):
            if len(rows):
                wrong[rows, 2] = choices[torch.randint(len(choices), (len(rows),))]
        for batch in torch.randperm(len(triples)).split(_BATCH):
            for name, fixed in (anchors or {}).items():
                shared[name].copy_(fixed)
            loss = model.loss.process_slcwa_scores(model.score_hrt(triples[batch]), model.score_hrt(wrong[batch]))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    with torch.no_grad():
        vectors = model.eval().entity_representations[0](indices=None).detach().flatten(1)
    return vectors, anchors or {name: weight.clone() for name, weight in shared.items()}
