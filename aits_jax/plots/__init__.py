"""Figures of curves and results."""
