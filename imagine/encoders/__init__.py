"""The pretrained networks that read a cover, its lettering and a text."""

import os

from huggingface_hub import constants

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime's is on by default, and starts when it is imported

# Behind a caching proxy this may be set to years. From 25 days on it overflows in httpcore2, and no download starts.
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 24 * 60 * 60)
