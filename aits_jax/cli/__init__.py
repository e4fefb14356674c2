"""The `aits` command."""
