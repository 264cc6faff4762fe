"""Lets `python -m nakup` stand for the `nakup` command."""

from nakup.cli import main

if __name__ == "__main__":
    main()
