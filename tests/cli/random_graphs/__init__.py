"""Random models, made of the idioms that the shipped packs match and of near misses."""

import random

from . import algebra, formulas, layout, networks, scopes  # noqa: F401 (they register motifs)
from .builder import Builder
from .idioms import Idiomatic
from .images import Images
from .layers import Convolutional, Layered
from .names import SharedNames
from .quantized import Quantized
from .regions import ChannelsLast
from .rows import PartlyRead
from .spellings import Spelled
from .steps import Stepped

KINDS = {
    "mixed": Builder,
    "layered": Layered,
    "convolutional": Convolutional,
    "quantized": Quantized,
    "idioms": Idiomatic,
    "names": SharedNames,
    "partly read": PartlyRead,
    "spelled": Spelled,
    "channels last": ChannelsLast,
    "images": Images,
    "stepped": Stepped,
}


def random_model(kind, seed):
    """A model of one of KINDS, and several sets of inputs. The same seed gives the same."""
    builder = KINDS[kind](random.Random(seed))
    return builder.model(), builder.feeds()
