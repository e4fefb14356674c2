"""`python -m aits_jax.cli` is the `aits` command."""

from aits_jax.cli.main import main

main()
