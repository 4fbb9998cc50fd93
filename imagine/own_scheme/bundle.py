"""An own scheme's model on disk: the files of the shipped model that it was built on, and two of its own."""

from pathlib import Path

from imagine.batch import prefixed, section
from imagine.encoders.text import TextEncoder
from imagine.environment import SHIPPED
from imagine.features.cache import FeatureCache
from imagine.inference.gated_model import GatedModel, load_gated_model
from imagine.model.bundle import bundle_of, read_tensors, restore, write_weights
from imagine.model.layers import TextHead
from imagine.model.manifest import ChosenLabels, Manifest, read_manifest
from imagine.model.registry import verified
from imagine.own_scheme.calibration import Calibration
from imagine.own_scheme.descriptions import Descriptions
from imagine.own_scheme.examples import Examples
from imagine.own_scheme.model import FineTuned, Learned, OwnSchemeModel, zero_shot_model
from imagine.taxonomies.taxonomy import Taxonomy

_SCHEME, _TEXT = "scheme.safetensors", "scheme-text.safetensors"


def write_scheme_model(model: OwnSchemeModel, folder: Path) -> Manifest:
    """It has a copy of the shipped model, so that it outlives that model's next release."""
    tensors, text = prefixed("descriptions", model.zero_shot.descriptions.arrays()), {}
    if learned := model.learned:
        tensors |= prefixed("examples", learned.examples.arrays()) | {"thresholds": learned.thresholds}
        tensors |= prefixed("calibration", learned.calibration.state_dict())
        if learned.fine_tuned:
            tensors |= prefixed("head", learned.fine_tuned.head.state_dict())
            text = learned.fine_tuned.encoder.tuned_weights
    base = model.base.bundle
    assert base.folder
    copied = [base.folder / name for name in base.manifest.checksums]
    return write_weights(model.manifest, {_SCHEME: tensors, _TEXT: text}, folder, copied)


def load_servable_model(folder: Path) -> GatedModel:
    """A model that has a gate: one for an own scheme, or any other."""
    if not read_manifest(folder).base:
        return load_gated_model(folder)
    manifest, tensors, learned = verified(folder), read_tensors(folder / _SCHEME), None
    assert manifest.base
    tree, base = manifest.taxonomy.tree, GatedModel(bundle_of(manifest.base, folder))
    if examples := section("examples", tensors):
        learned = Learned(Examples.from_arrays(examples), Calibration(tree), tensors["thresholds"])
        restore(learned.calibration, section("calibration", tensors), manifest)
        if layers := read_tensors(folder / _TEXT):
            restore(head := TextHead(manifest.shape.text, tree), section("head", tensors), manifest)
            learned.fine_tuned = FineTuned(TextEncoder(manifest.config.text, layers, manifest.checksums[_TEXT]), head)
    return OwnSchemeModel(base, manifest, Descriptions.from_arrays(section("descriptions", tensors)), learned)


def model_for_taxonomy(
    taxonomy: Taxonomy, loaded: GatedModel | None = None, chosen: ChosenLabels = (), keep: bool = True
) -> OwnSchemeModel:
    """On the shipped model, which `loaded` may be. If that is an own scheme's, what it has learned of these nodes is kept.

    With `keep`, the vectors of the nodes' descriptions stay in the feature cache.
    """
    cache = FeatureCache() if keep else None
    if isinstance(loaded, OwnSchemeModel):
        if (loaded.taxonomy.model_dump(), loaded.manifest.chosen_labels) == (taxonomy.model_dump(), chosen):
            return loaded
        return zero_shot_model(loaded.base, taxonomy, chosen, cache).with_examples_of(loaded)
    base = loaded if loaded and loaded.bundle.folder == SHIPPED else load_gated_model(SHIPPED)
    return zero_shot_model(base, taxonomy, chosen, cache)
