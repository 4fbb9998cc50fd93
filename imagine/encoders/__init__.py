"""The pretrained networks that read a cover, its lettering and a text."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime's is on by default, and starts when it is imported
