"""The store's books and covers."""
