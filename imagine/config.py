"""Everything that decides what a model is and how it is trained. A bundle stores it as JSON."""

import tomllib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from imagine.errors import InputError, first_problem
from imagine.files import read_text


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class EncoderConfig(Section):
    """A pretrained model: a Hugging Face name (`timm/...` included) or a local folder."""

    name: str
    revision: str | None = None


class CoverConfig(EncoderConfig):
    name: str = "google/siglip2-base-patch16-224"
    width: int = 160
    height: int = 224


class OcrConfig(Section):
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


class LossConfig(Section):
    gamma_positive: float = 0.0
    gamma_negative: float = 1.0
    margin: float = 0.02
    partial_weight: float = Field(default=0.3, description="of a missing genre in a partly labelled row")


class TuningConfig(Section):
    epochs: int = Field(default=3, ge=0, description="0 keeps the text encoder frozen")
    learning_rate: float = 2.5e-4
    head_learning_rate: float = 3e-3
    batch_tokens: int = 700
    batches_per_step: int = 5


class GraphConfig(Section):
    model: str = Field(default="TransD", description="a PyKEEN model")
    width: int = 24
    epochs: int = 20


class WordsConfig(Section):
    vocabulary: int = 80_000
    regularisation: float = Field(default=0.3, description="the linear SVM's C")


class NetworkConfig(Section):
    hidden: int = 384
    latent: int = 64
    dropout: float = 0.3
    input_dropout: float = 0.55
    text_noise: float = Field(default=2.2, description="offsets that the text encoder has seen the training rows")
    gate: Literal["evidence", "published"] = "evidence"


class PhasesConfig(Section):
    level1_epochs: int = 4
    branch_epochs: int = 16
    joint_rounds: int = 1
    learning_rate: float = 2e-3
    weight_decay: float = 0.5
    batch: int = 256
    gate_share: float = Field(default=0.2, ge=0, lt=1, description="of the complete books, kept for the gate")


class Config(Section):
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


def load_config(path: Path | None) -> Config:
    """The defaults, with whatever a TOML file sets."""
    try:
        return Config.model_validate(tomllib.loads(read_text(path)) if path else {})
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"The config is not valid TOML: {error}.") from error
    except ValidationError as error:
        raise InputError(f"The config is not valid: {first_problem(error.errors())}.") from error
