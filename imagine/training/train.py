"""Training the gated model: labelled books and a config in, a bundle out."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from imagine.batch import prefixed
from imagine.config import Config
from imagine.evaluation.metrics import summary
from imagine.features.encoders import EncodedBooks, Encoders
from imagine.features.inputs import InputBuilder, Inputs
from imagine.inference.gated_model import GatedModel
from imagine.model.bundle import Bundle, require_free, write_bundle
from imagine.model.manifest import Manifest, Shape
from imagine.model.network import Network
from imagine.taxonomies.taxonomy import Labels
from imagine.training.corpus import Split, folds_of
from imagine.training.cover_check import fit_cover_check, with_cover_and_text
from imagine.training.cover_skipping import with_cover_skipping
from imagine.training.dataset import EncodedDataset, FeatureDataset
from imagine.training.fine_tuning import processes
from imagine.training.graph import fit_graph
from imagine.training.junk_detectors import encoded_junk
from imagine.training.memory import summarise, typical_book
from imagine.training.phases import fit_experts, train_network
from imagine.training.text_stage import TunedText, train_text_encoder
from imagine.training.thresholds import fit_thresholds
from imagine.training.word_statistics import fit_word_statistics, main_language

_JUNK_PICTURES = 280


@dataclass
class Features:
    """The network's training data, and the statistics that it was built with."""

    builder: InputBuilder
    graph_anchors: dict[str, Tensor]
    training: FeatureDataset
    valid: FeatureDataset
    junk: Inputs
    encoded_training: EncodedBooks
    encoded_valid: EncodedBooks


def train(split: Split, config: Config, out: Path) -> Manifest | None:
    """Run again, it goes on where it stopped. Of several processes, all but the first help to fine-tune and return None."""
    require_free(out)
    split = split.without_generated_for_gate(config.phases.gate_share)
    is_main, split, encoders = processes().is_main_process, split.limited(config.data), Encoders(config)
    tuned = train_text_encoder(encoders, *split.training_set(), split.taxonomy.tree)
    if not is_main:
        return None
    return write_bundle(train_bundle(build_features(split, encoders, tuned), split, encoders, tuned), out)


def build_features(split: Split, encoders: Encoders, tuned: TunedText) -> Features:
    """A training book's word and name statistics are counted from the folds that it is not in."""
    (books, targets), config, tree = split.training_set(), encoders.config, split.taxonomy.tree
    training = EncodedDataset.of(books, targets, encoders, tuned.vectors)
    valid = EncodedDataset.of(*split.validation_set(), encoders)
    vectors = {row: cover.vector for row, cover in enumerate(training.encoded.covers) if cover.vector is not None}
    pinned = {"text": encoders.text.config} | ({"cover": encoders.cover.config} if vectors else {})
    words = config.words.model_copy(update={"language": config.words.language or main_language(split.books)})
    config = config.model_copy(update=pinned | {"words": words})

    torch.manual_seed(config.seed)
    fold, columns = folds_of(books, config.folds), targets.by_column(tree)
    subsets = [fold != index for index in range(config.folds + 1)]  # the last is every book
    statistics = fit_word_statistics(training.encoded, columns, subsets, config)
    graph = fit_graph(books, columns, tree, fold, config)
    *by_fold, builder = (
        InputBuilder(config, len(next(iter(vectors.values()), ())), *tables)
        for tables in zip(statistics, [*graph.folds, graph.names], strict=True)
    )
    covers = [books[row].cover or b"" for row in vectors]
    junk = builder(encoded_junk(covers, min(_JUNK_PICTURES, max(len(books) // 4, 7)), encoders, config.seed))
    datasets = training.features(by_fold, fold), valid.features([builder])
    return Features(builder, graph.anchors, *datasets, junk, training.encoded, valid.encoded)


def train_bundle(features: Features, split: Split, encoders: Encoders, tuned: TunedText) -> Bundle:
    builder, taxonomy, training, valid = features.builder, split.taxonomy, features.training, features.valid
    config, held_out = builder.config, tuned.held_out
    shape = Shape(
        cover=builder.cover_width, text=encoders.text.width, graph=config.graph.width, lifts=taxonomy.tree.column_count
    )
    manifest = Manifest(books=len(training), config=config, taxonomy=taxonomy, shape=shape)
    torch.manual_seed(config.seed)
    network = Network(manifest)
    network.text_head.load_state_dict(tuned.head.state_dict())
    calibration_set = FeatureDataset.concatenate([training[held_out], valid])
    train_network(network, training[~held_out], calibration_set, features.junk, config)
    fit_experts(network, training)  # the held-out books have served the stackers, and may now be counted
    fit_thresholds(network, valid[~valid.targets.partial], features.junk, taxonomy)
    unseen = [with_cover_and_text(features.encoded_training, held_out), with_cover_and_text(features.encoded_valid)]
    cover_check = fit_cover_check(with_cover_and_text(features.encoded_training, ~held_out), unseen, shape)

    memory = summarise(training, features.junk, taxonomy.tree, config.seed) | prefixed(
        "anchors", features.graph_anchors
    )
    memory |= prefixed(
        "typical", typical_book(features.encoded_training.books, training.targets, taxonomy.tree, config)
    )
    bundle = Bundle(manifest, encoders, builder.words, builder.names, network.cpu(), cover_check, memory)
    bundle.manifest = manifest = with_cover_skipping(GatedModel(bundle), unseen)
    output = GatedModel(bundle).score_encoded(features.encoded_valid)[: len(split.valid)]
    bundle.manifest = manifest.model_copy(
        update={"figures": {"validation": summary(output, Labels.of(split.valid, taxonomy))}}
    )
    return bundle
