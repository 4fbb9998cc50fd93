"""Generative augmentation: extra training rows for labels with few books (paper, Appendix A-C)."""
