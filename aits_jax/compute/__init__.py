"""Precision, devices, batching, and the numerical routines that every kernel shares."""
