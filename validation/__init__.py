"""Checks against peers, exhaustive searches and real catalogues. See docs/validation.md."""
