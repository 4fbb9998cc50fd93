"""The database: SQLite by default, PostgreSQL by URL."""

from annotation.store.database import Store

__all__ = ["Store"]
