"""Blurbs in other words, from an instruction model (paper, A-C2)."""

import re
from collections.abc import Sequence

import torch
from torch import Tensor

from imagine.books.text import plain_text
from imagine.encoders.devices import best_device, has_bf16
from imagine.encoders.pretrained import import_transformers
from imagine.errors import ModelError

_PROMPT = (
    "Rewrite this book description in your own words, in its own language. Reply with only the new description.\n\n{}"
)
_BLURB_TOKENS, _NEW_TOKENS = 128, 112
_TEMPERATURE, _CANDIDATES = 0.7, 40
_PREAMBLE = re.compile(r"(?i)^(?:sure|here(?:'s| is)|new description|rewritten)[^:\n]{0,80}:\s*")
_SENTENCES = re.compile(r"(?s).*[.!?。！？]")


class Paraphraser:
    """`name` is a chat or a text-to-text model: its Hugging Face name, or a folder."""

    def __init__(self, name: str) -> None:
        transformers = import_transformers()
        try:
            self._is_text_to_text = transformers.AutoConfig.from_pretrained(name).is_encoder_decoder
            kind = transformers.AutoModelForSeq2SeqLM if self._is_text_to_text else transformers.AutoModelForCausalLM
            dtype = torch.bfloat16 if has_bf16(best_device()) else torch.float32
            self._model = kind.from_pretrained(name, dtype=dtype).to(best_device())
            side = "right" if self._is_text_to_text else "left"
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side=side)
        except (OSError, ValueError) as error:
            raise ModelError(f"The text model {name} cannot be loaded: {str(error).splitlines()[0]}") from error
        self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token

    def __call__(self, blurbs: Sequence[str], seeds: Sequence[int]) -> list[str]:
        """Each blurb has its own random numbers, so the others in the batch change its paraphrase only by rounding."""
        tokenizer, generators = self._tokenizer, [torch.Generator().manual_seed(seed) for seed in seeds]

        def sample(_: Tensor, logits: Tensor) -> Tensor:
            best = logits.float().topk(min(_CANDIDATES, logits.shape[1]))
            shares = (best.values / _TEMPERATURE).softmax(1).cpu()
            drawn = [torch.multinomial(row, 1, generator=own) for row, own in zip(shares, generators, strict=True)]
            return torch.zeros_like(logits).scatter(1, best.indices.gather(1, torch.stack(drawn).to(logits.device)), 1)

        prompts = list(map(self._prompt, blurbs))
        inputs = tokenizer(prompts, padding=True, add_special_tokens=not tokenizer.chat_template, return_tensors="pt")
        tokens = self._model.generate(
            **{name: inputs[name].to(best_device()) for name in ("input_ids", "attention_mask")},
            do_sample=False,
            num_beams=1,
            logits_processor=[sample],
            max_new_tokens=_NEW_TOKENS,
            pad_token_id=tokenizer.pad_token_id,
        )
        written = tokens if self._is_text_to_text else tokens[:, inputs["input_ids"].shape[1] :]
        return [
            _whole_sentences(_PREAMBLE.sub("", text.strip()))
            for text in tokenizer.batch_decode(written, skip_special_tokens=True)
        ]

    def _prompt(self, blurb: str) -> str:
        tokenizer = self._tokenizer
        start = tokenizer.decode(tokenizer.encode(plain_text(blurb), add_special_tokens=False)[:_BLURB_TOKENS])
        prompt = _PROMPT.format(_whole_sentences(start))
        if not tokenizer.chat_template:
            return prompt
        return tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}], tokenize=False, add_generation_prompt=True
        )


def _whole_sentences(text: str) -> str:
    """Without a last sentence that was cut off, unless it is the only one."""
    return (found[0] if (found := _SENTENCES.match(text)) else text).strip('"“ \n')
