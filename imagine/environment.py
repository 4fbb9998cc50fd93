"""The settings that come from environment variables (docs/deployment.md describes each), and where files are kept."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from imagine.errors import InputError

_PACKAGE = Path(__file__).parent
# The folder of the shipped model: inside the package in a wheel, and beside it in a checkout.
SHIPPED = _PACKAGE / "weights" if (_PACKAGE / "weights").is_dir() else _PACKAGE.parent / "weights"

Precision = Literal["fp32", "bf16", "int8"]


class Environment(BaseSettings):
    """The field `name` is read from IMAGINE_NAME. An empty variable counts as unset."""

    model_config = SettingsConfigDict(env_prefix="IMAGINE_", env_ignore_empty=True, frozen=True)

    home: Path = Path()
    database_url: str | None = None
    public_url: str = ""
    encoders: Path = Path()
    codes: Path | None = None
    device: Annotated[str, BeforeValidator(str.lower)] = ""
    precision: Annotated[Precision, BeforeValidator(str.lower)] | None = None
    openlibrary_url: str = "https://openlibrary.org"
    openlibrary_covers_url: str = "https://covers.openlibrary.org"


def environment() -> Environment:
    try:
        return Environment()
    except ValidationError as error:
        problem = error.errors()[0]
        name = f"IMAGINE_{problem['loc'][0]}".upper()
        raise InputError(f"{name} cannot be {problem['input']!r}. {problem['msg']}.") from error


def home() -> Path:
    """The folder of labels.db, covers, retrained models, checkpoints and the feature cache."""
    return environment().home.expanduser().resolve()
