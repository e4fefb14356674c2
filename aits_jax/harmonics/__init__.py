"""The harmonic model: a straight line plus a Fourier series at each of some frequencies."""
