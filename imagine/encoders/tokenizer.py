"""An encoder's tokenizer, without the import of transformers."""

import json
from functools import cache
from pathlib import Path

from tokenizers import Tokenizer

from imagine.encoders.onnx_runtime import converted
from imagine.encoders.pretrained import import_transformers


@cache
def load_tokenizer(folder: Path, identity: str, max_tokens: int) -> tuple[Tokenizer, int | None]:
    """The tokenizer as transformers sets it up, saved so that later starts need not import that; and its unknown token."""

    def write(saved: Path) -> None:
        tokenizer = import_transformers().AutoTokenizer.from_pretrained(folder)
        tokenizer.backend_tokenizer.save(str(saved / "tokenizer.json"), pretty=False)
        (saved / "unknown.json").write_text(json.dumps(tokenizer.unk_token_id))

    saved = converted(f"tokenizer {identity}", write)
    tokenizer = Tokenizer.from_file(str(saved / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_tokens)
    return tokenizer, json.loads((saved / "unknown.json").read_bytes())
