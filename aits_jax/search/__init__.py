"""From a periodogram to a period."""
