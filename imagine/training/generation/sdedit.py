"""Covers varied by SDEdit: noise is added, and a diffusion model takes it out again (paper, A-C1)."""

import torch

from imagine.books.book import Cover
from imagine.books.images import encode_image, open_cover
from imagine.encoders.devices import best_device
from imagine.errors import ModelError

_PROMPT, _STEPS = "a book cover", 30


class CoverVarier:
    """`name` is a diffusers pipeline that can do image-to-image. `strength` is the share of the noise steps taken."""

    def __init__(self, name: str, strength: float) -> None:
        try:
            import diffusers
        except ImportError as error:
            raise ModelError("Varying covers needs diffusers: pip install 'imagine[augment]'.") from error
        diffusers.utils.logging.disable_progress_bar()
        try:
            dtype = torch.float16 if best_device().type == "cuda" else torch.float32
            self._pipeline = diffusers.AutoPipelineForImage2Image.from_pretrained(name, dtype=dtype).to(best_device())
        except (OSError, ValueError) as error:
            raise ModelError(f"The cover model {name} cannot be loaded: {str(error).splitlines()[0]}") from error
        self._pipeline.set_progress_bar_config(disable=True)
        self._strength = strength
        latent_side = self._pipeline.unet.config.sample_size if hasattr(self._pipeline, "unet") else 128
        self._side = latent_side * self._pipeline.vae_scale_factor  # that it was trained on

    def __call__(self, cover: Cover, seed: int) -> bytes | None:
        """A JPEG in the cover's own proportions; None if the pipeline's safety checker withheld it."""
        image = open_cover(cover, self._side)
        made = self._pipeline(
            prompt=_PROMPT,
            image=image.resize((self._side, self._side)),
            strength=self._strength,
            num_inference_steps=_STEPS,
            generator=torch.Generator().manual_seed(seed),
        )
        withheld = any(getattr(made, "nsfw_content_detected", None) or ())
        return None if withheld else encode_image(made.images[0].resize(image.size))
