"""Periodograms, harmonic fits and folding."""
