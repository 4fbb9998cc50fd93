"""How far people agree: Krippendorff's alpha and the kappas, on whole answers, at each level and for each genre."""
