"""What the network reads of a book: encoder outputs, word statistics and known names."""
