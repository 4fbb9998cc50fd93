"""Everything that decides what a model is and how it is trained. A bundle stores it as JSON."""

import tomllib
from functools import reduce
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from imagine.errors import InputError, validated
from imagine.files import read_text


class FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class EncoderConfig(FrozenModel):
    """A pretrained model: a Hugging Face name (`timm/...` included) or a local folder."""

    name: str
    revision: str | None = None


class CoverConfig(EncoderConfig):
    name: str = "google/siglip2-base-patch16-224"
    width: int = 160
    height: int = 224


class OcrConfig(FrozenModel):
    side: int = 288
    max_lines: int = 7
    min_line_height: float = Field(default=0.04, description="as a share of the cover's longer edge")
    min_confidence: float = 0.75
    max_line_aspect: float = Field(default=14, description="a longer line is small print, however tall its box")


class TextConfig(EncoderConfig):
    name: str = "ibm-granite/granite-embedding-97m-multilingual-r2"
    prefix: str = ""
    max_tokens: int = 256
    frozen_layers: int = Field(default=6, ge=0, description="0 tunes the whole encoder, of any architecture")
    drop_filler: bool = Field(default=True, description="above the frozen layers, skip the `filler` tokens")
    filler: str = (
        "a an the and or but nor so as if than then that which who whom whose when where while what "
        "of to in on at by for from with into onto about over under after before between through up out "
        "is are was were be been being has have had do does did will would can could may might must "
        "it its they them their there these those not no all any some more most only just even also very "
        "'s ’s one own now ever never him yet both each other such too until "
        """’ ‘ “ ” — – … " $ % & ' ( ) * + , - . / : ; < = > @ [ ] _ { | } ， 。 、 ： ；"""
    )
    short_text_tokens: int = Field(default=32, description="a text this short, such as a title, keeps its filler")


class LossConfig(FrozenModel):
    gamma_positive: float = 0.0
    gamma_negative: float = 1.0
    margin: float = 0.02
    partial_weight: float = Field(default=0.3, description="of a missing genre in a partly labelled row")


class TuningConfig(FrozenModel):
    epochs: int = Field(default=3, ge=0, description="0 keeps the text encoder frozen")
    learning_rate: float = 2e-4
    head_learning_rate: float = 1e-3
    batch_tokens: int = 1200
    batches_per_step: int = 3


class GraphConfig(FrozenModel):
    model: str = Field(default="TransD", description="a PyKEEN model")
    width: int = 24
    epochs: int = 20


class WordsConfig(FrozenModel):
    vocabulary: int = Field(default=80_000, ge=0, description="0 leaves the word model out")
    terms: int = Field(default=120_000, ge=0, description="in each term table; 0 leaves them out")
    regularisation: float = Field(default=0.3, description="the linear SVM's C")
    language: str = Field(default="", description="the only one that they read; training sets it to the commonest")


class ExpertsConfig(FrozenModel):
    """The experts that each stacker combines; see imagine/model/experts.py."""

    category: tuple[str, ...] = (
        *("level1", "text_head", "word_model", "cover_text_head"),
        *("rare_words", "cover_letters", "similar_covers", "author_odds"),
    )
    multimodal: tuple[str, ...] = (
        *("multimodal", "textual", "visual", "text_head", "word_model"),
        *("rare_words", "cover_letters", "similar_covers", "author_shares", "author_odds"),
    )
    visual: tuple[str, ...] = (
        *("visual", "cover_text_head", "cover_word_model"),
        *("cover_letters", "similar_covers", "author_shares", "author_odds"),
    )
    textual: tuple[str, ...] = ("textual", "text_head", "word_model", "rare_words", "author_shares", "author_odds")


class Constants(FrozenModel):
    """Fixed numbers in the network's arithmetic. A bundle keeps its own, so a change here affects only new models."""

    # Scales that bring each input of the branches to about unit size.
    name_scale: float = 3
    margin_scale: float = 3
    margin_offset: float = 0.8
    lift_scale: float = 2
    length_scale: float = 0.5
    # A text's length is the log of its number of words.
    max_words: int = 300
    words_per_unspaced_letter: float = Field(default=0.6, description="in Chinese, Japanese and Thai")
    typical_length: float = 4.5
    length_spread: float = 3
    # The inputs of the junk detectors.
    junk_cover_scale: float = 1 / 10
    junk_text_scale: float = 1 / 3
    junk_familiarity_scale: float = 6
    # From an SVM's margin, and from a label share, to a logit.
    margin_logit: float = 2
    share_logit: float = 2
    # Smoothing of label shares: the weight of the whole corpus's shares, in books, and for covers as a share.
    term_prior_books: float = 2
    name_prior_books: float = 0.5
    author_odds_prior_books: float = 1.5
    cover_prior_share: float = 0.02
    cover_sharpness: float = Field(default=18, description="of the softmax over similar covers")
    # The inputs of the evidence gate.
    gate_junk_scale: float = 3
    gate_agreement_scale: float = 4
    gate_agreement_offset: float = 0.7
    new_label_logit: float = Field(default=-5, description="of a label that was added after the first training")


class AnswerConfig(FrozenModel):
    """What happens around the network when a book is classified."""

    crop_photos: bool = Field(default=True, description="find the book in a photo")
    drop_junk: bool = Field(default=True, description="answer from the names alone when all else is surely junk")
    read_audience: bool = Field(default=True, description='respect "ages 4-8" or "adults only" in the text')
    skip_cover_above: float = Field(
        default=1,
        description="the F1 expected from the text alone, above which the cover is not read; training sets it",
    )
    uncertain_category: float = Field(default=0.8, description="an answer whose category scores less is uncertain")
    uncertain_genre: float = Field(default=0.6, description="and so is one whose best genre scores less")


class NetworkConfig(FrozenModel):
    hidden: int = 384
    latent: int = 64
    dropout: float = 0.3
    input_dropout: float = 0.55
    text_noise: float = Field(default=1.3, description="in training, as the tuned encoder overfits these texts")
    lookalikes: bool = Field(default=True, description="use the `similar_covers` expert")
    gate: Literal["evidence", "published"] = "evidence"
    evidence_gate_hidden: int = 16
    published_gate_hidden: int = 128
    experts: ExpertsConfig = ExpertsConfig()
    context: tuple[str, ...] = Field(
        default=(
            "no_text",
            "text_length",
            "has_cover",
            "has_cover_text",
            "known_author",
            "other_language",
            "names_only",
        ),
        description="the facts about a book that a stacker's weights depend on; see imagine/model/context.py",
    )


class PhasesConfig(FrozenModel):
    level1_epochs: int = 4
    branch_epochs: int = 16
    joint_rounds: int = Field(default=0, description="of the paper's second phase, which gains nothing here")
    learning_rate: float = 2e-3
    weight_decay: float = 0.5
    batch: int = 256
    damage: bool = Field(default=True, description="train on books with inputs lost or swapped for junk")
    gate_share: float = Field(default=0.2, ge=0, lt=1, description="of the complete books, kept for the gate")


class EvidenceWeights(FrozenModel):
    """Of each kind of evidence in a node's logit, for an own scheme; see imagine/own_scheme/descriptions.py."""

    description: float = 4
    best_part: float = 1
    tuned_description: float = 1
    caption: float = 12
    cover: float = 15
    name_in_text: float = 1.3
    similar_labels: float = 0.45
    predicted_labels: float = 0.7
    category: float = 1


class ExampleWeights(FrozenModel):
    """Of each signal in the similarity of two books; see imagine/own_scheme/examples.py."""

    shipped: float = 1
    tuned: float = 0.75
    pretrained: float = 0.6
    caption: float = 2.5
    cover: float = 1
    words: float = 0.4
    word_pieces: float = 0.3
    names: float = 1.2


class SchemeConfig(FrozenModel):
    """A model for a user's own scheme, on top of the shipped one."""

    evidence: EvidenceWeights = EvidenceWeights()
    label_sharpness: float = Field(
        default=15, description="of the softmax over the shipped labels that are like a node"
    )
    threshold: float = Field(default=0.2, description="until there are books to choose thresholds by")
    examples: ExampleWeights = ExampleWeights()
    ridge: float = 2
    description_share: float = Field(default=0.4, description="of a node's zero-shot score, once it has examples")
    calibration_books: int = Field(default=50, description="with fewer labelled books, the scores are estimates")


class DataConfig(FrozenModel):
    """Ways to cut the training books, to fit a small machine. A limit of 0 is none."""

    partial: bool = Field(default=True, description="use the partly labelled books")
    most_books: int = Field(default=0, ge=0, description="covers first; a quarter as many for validation")
    most_covers: int = Field(default=0, ge=0, description="the other books are read without theirs")


BaselineInput = Literal[
    "cover", "cover_patches", "cover_text", "typography", "text", "title_tokens", "words", "word_vectors", "names"
]
DesignFeature = Literal["meaning", "font", "ink", "background", "height", "position"]


class BaselineConfig(FrozenModel):
    """A system with one path and no gate; see `imagine.recipes`."""

    inputs: tuple[BaselineInput, ...] = Field(min_length=1)
    fusion: Literal["concatenation", "addition", "self-attention", "cross-attention"] = "concatenation"
    flat: bool = Field(default=False, description="one level of (category, genre) labels")
    loss: Literal["asymmetric", "bce", "weighted-bce", "cca"] = "asymmetric"
    classifier: Literal["network", "svm", "knn", "forest"] = "network"
    threshold_per_genre: bool = False
    width: int = Field(default=252, gt=0, multiple_of=6)
    input_dropout: float = 0.3
    epochs: int = Field(default=12, ge=0, description="the best on the validation table is kept")
    learning_rate: float = 1e-3
    design: tuple[DesignFeature, ...] = ("meaning", "font", "ink", "background", "height", "position")
    fonts: str = Field(default="/usr/share/fonts", description="the folder that the font encoder learns from")
    font_steps: int = 1500

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.loss == "cca" and (len(self.inputs) != 2 or self.classifier == "network"):
            raise ValueError("the CCA loss needs two inputs, and a classifier other than the network")
        if "words" in self.inputs and len(self.inputs) > 1:
            raise ValueError("the word model is a classifier of its own, and takes no other inputs")
        return self


class Config(FrozenModel):
    recipe: str = "imagine"
    seed: int = 0
    folds: int = Field(default=5, ge=2, description="for the word and name features of training rows")
    cover: CoverConfig = CoverConfig()
    ocr: OcrConfig = OcrConfig()
    text: TextConfig = TextConfig()
    words: WordsConfig = WordsConfig()
    graph: GraphConfig = GraphConfig()
    network: NetworkConfig = NetworkConfig()
    loss: LossConfig = LossConfig()
    tuning: TuningConfig = TuningConfig()
    phases: PhasesConfig = PhasesConfig()
    constants: Constants = Constants()
    answer: AnswerConfig = AnswerConfig()
    scheme: SchemeConfig = SchemeConfig()
    data: DataConfig = DataConfig()
    baseline: BaselineConfig | None = None


ConfigChanges = dict[str, Any]


def read_config_changes(path: Path | None) -> ConfigChanges:
    try:
        return tomllib.loads(read_text(path)) if path else {}
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"The config is not valid TOML: {error}.") from error


def merged(base: ConfigChanges, changes: ConfigChanges) -> ConfigChanges:
    """`base` with `changes`, table by table."""
    nested = (name for name, value in changes.items() if isinstance(value, dict) and isinstance(base.get(name), dict))
    return base | changes | {name: merged(base[name], changes[name]) for name in nested}


def config_of(*layers: ConfigChanges) -> Config:
    """The defaults, with whatever the layers set. A later layer overrides an earlier one."""
    return validated(Config, reduce(merged, layers, ConfigChanges()), "The config")
