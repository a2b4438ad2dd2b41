"""Random models, made of the idioms that the standard packs match and of near misses."""

import random

from . import algebra, formulas, layout, networks, scopes  # noqa: F401 (they register motifs)
from .builder import RUNS, Builder


def random_model(seed):
    """A model, and the sizes of its symbols to run it at. The same seed gives the same."""
    builder = Builder(random.Random(seed))
    model = builder.model()
    return model, [sizes for run, sizes in enumerate(RUNS) if run not in builder.unsound]
