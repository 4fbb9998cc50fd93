"""How far people agree: Krippendorff's alpha on categories, on each genre, and on whole sets of genres."""
