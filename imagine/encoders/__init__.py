"""The pretrained networks that read covers and texts."""
