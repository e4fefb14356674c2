"""Cleaning, features and the RR Lyrae classifier."""
