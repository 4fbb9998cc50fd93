"""Addresses that are handed to people."""

DEFAULT_URL = "http://127.0.0.1:7860"


def join_link(site: str, token: str) -> str:
    return f"{site.rstrip('/')}/join?token={token}"
