"""Where `aits` and `python -m aits_jax.cli` start."""

from aits_jax.cli.interrupts import exit_on_ctrl_c


def start() -> None:
    exit_on_ctrl_c()  # before any slow import
    from aits_jax.cli.main import main

    main()


if __name__ == "__main__":
    start()
