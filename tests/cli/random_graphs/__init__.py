"""Random models, made of the idioms that the standard packs match and of near misses."""

import random

from . import algebra, formulas, layout, networks, scopes  # noqa: F401 (they register motifs)
from .builder import RUNS, Builder

__all__ = ["RUNS", "random_model"]


def random_model(seed):
    """The same model for the same seed."""
    return Builder(random.Random(seed)).model()
