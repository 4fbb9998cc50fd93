"""Everything that decides what a model is and how it is trained. A bundle stores it as JSON."""

import tomllib
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from imagine.errors import InputError, first_problem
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


class TextConfig(EncoderConfig):
    name: str = "intfloat/e5-small-v2"
    prefix: str = "query: "
    max_tokens: int = 256
    frozen_layers: int = Field(default=6, ge=0, description="0 tunes the whole encoder, of any architecture")
    drop_filler: bool = Field(default=True, description="above the frozen layers, skip stop words and punctuation")


class LossConfig(FrozenModel):
    gamma_positive: float = 0.0
    gamma_negative: float = 1.0
    margin: float = 0.02
    partial_weight: float = Field(default=0.3, description="of a missing genre in a partly labelled row")


class TuningConfig(FrozenModel):
    epochs: int = Field(default=3, ge=0, description="0 keeps the text encoder frozen")
    learning_rate: float = 2.5e-4
    head_learning_rate: float = 3e-3
    batch_tokens: int = 700
    batches_per_step: int = 5


class GraphConfig(FrozenModel):
    model: str = Field(default="TransD", description="a PyKEEN model")
    width: int = 24
    epochs: int = 20


class WordsConfig(FrozenModel):
    vocabulary: int = Field(default=80_000, ge=0, description="0 leaves the word model out")
    terms: int = Field(default=120_000, ge=0, description="in each term table; 0 leaves them out")
    regularisation: float = Field(default=0.3, description="the linear SVM's C")


class NetworkConfig(FrozenModel):
    hidden: int = 384
    latent: int = 64
    dropout: float = 0.3
    input_dropout: float = 0.55
    text_noise: float = Field(default=2.2, description="offsets that the text encoder has seen the training rows")
    lookalikes: bool = Field(default=True, description="consult the training covers that look like a book's")
    gate: Literal["evidence", "published"] = "evidence"


class PhasesConfig(FrozenModel):
    level1_epochs: int = 4
    branch_epochs: int = 16
    joint_rounds: int = 1
    learning_rate: float = 2e-3
    weight_decay: float = 0.5
    batch: int = 256
    damage: bool = Field(default=True, description="train on books with inputs lost or swapped for junk")
    gate_share: float = Field(default=0.2, ge=0, lt=1, description="of the complete books, kept for the gate")


class DataConfig(FrozenModel):
    """Ways to cut the training books, to fit a small machine. A limit of 0 is none."""

    partial: bool = Field(default=True, description="use the partly labelled books")
    most_books: int = Field(default=0, ge=0, description="covers first; a quarter as many for validation")
    most_covers: int = Field(default=0, ge=0, description="the other books are read without theirs")


Input = Literal[
    "cover", "cover_patches", "cover_text", "typography", "text", "title_tokens", "words", "word_vectors", "names"
]
DesignFeature = Literal["meaning", "font", "ink", "background", "height", "position"]


class BaselineConfig(FrozenModel):
    """A system with one path and no gate; see `imagine.recipes`."""

    inputs: tuple[Input, ...] = Field(min_length=1)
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
    data: DataConfig = DataConfig()
    baseline: BaselineConfig | None = None


Settings = dict[str, Any]


def read_settings(path: Path | None) -> Settings:
    try:
        return tomllib.loads(read_text(path)) if path else {}
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"The config is not valid TOML: {error}.") from error


def config_of(*layers: Settings) -> Config:
    """The defaults, with whatever the layers set; the last has the last word."""
    merged: Settings = {}
    for layer in layers:
        for name, value in layer.items():
            earlier = merged.get(name)
            merged[name] = earlier | value if isinstance(earlier, dict) and isinstance(value, dict) else value
    try:
        return Config.model_validate(merged)
    except ValidationError as error:
        raise InputError(f"The config is not valid: {first_problem(error.errors())}.") from error
