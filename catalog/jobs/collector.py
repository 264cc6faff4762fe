"""Python's garbage collector, set for batch jobs."""

import gc


def collect_less_often() -> None:
    """Imports and batches make many objects and few cycles; by default they are searched again and again."""
    gc.set_threshold(20_000, 10, 10)
