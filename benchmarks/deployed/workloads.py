"""What each kind of model is fed: scripts that check it, and cases that time it."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deployed.inference import Script, Session, Step, Tensors

# English that comes with Python: chapters of its reference manual.
TEXT = " ".join(" ".join(topics[name] for name in ("execmodel", "types", "compound")).split())
ROW_DISTANCE = 1000  # Characters between the starts of a batch's rows.
LENGTHS = (24, 9, 17)  # Of the rows of a padded batch.
CHUNK = 256  # Tokens in each run that fills a long cache.
PAST, PRESENT = "past_key_values.", "present."
TYPES = {"tensor(int32)": np.int32, "tensor(int64)": np.int64, "tensor(bool)": np.bool_}

Array = NDArray[Any]
Tokenize = Callable[[Path, str, int], list[int]]


def by_tokenizer(folder: Path, text: str, count: int) -> list[int]:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(count)
    return list(tokenizer.encode(text).ids)


def by_bytes(folder: Path, text: str, count: int) -> list[int]:
    """For random weights, which have no vocabulary."""
    return list(text.encode()[:count])


def mask_of(lengths: tuple[int, ...], side: str = "right") -> Array:
    mask = np.arange(max(lengths)) < np.array(lengths)[:, None]
    return mask if side == "right" else mask[:, ::-1]


@dataclass(frozen=True)
class Subject:
    """The original model, for which the inputs are made."""

    session: Session
    tokenize: Tokenize

    def tokens(self, mask: Array) -> Array:
        ids = np.zeros(mask.shape, np.int64)
        for row, is_real in enumerate(mask):
            text = TEXT[row * ROW_DISTANCE :]
            ids[row, is_real] = self.tokenize(self.session.path.parent, text, int(is_real.sum()))
        return ids

    def step(self, carried: dict[str, str] | None = None, /, **feeds: Array) -> Step:
        """Keeps the inputs that the model has, in its types."""
        inputs = self.session.inputs
        types = {name: TYPES.get(inputs[name][0], np.float32) for name in feeds if name in inputs}
        return Step({name: feeds[name].astype(t) for name, t in types.items()}, carried or {})

    def empty_cache(self, batch: int) -> Tensors:
        return {
            name: np.zeros((batch, shape[1], 0, shape[3]))
            for name, (_, shape) in self.session.inputs.items()
            if name.startswith(PAST)
        }

    def cache_links(self, kind: str = "") -> dict[str, str]:
        names = (name for name in self.session.inputs if name.startswith(PAST) and kind in name)
        return {name: name.replace(PAST, PRESENT) for name in names}


Scripts = dict[str, Callable[[Subject], Script]]


@dataclass(frozen=True)
class Workload:
    """A case is timed on its last step, with the caches that the original made before that."""

    cases: Scripts
    checks: Scripts
    tokenize: Tokenize = by_tokenizer


def encode(subject: Subject, mask: Array) -> Script:
    second_half = np.arange(mask.shape[1]) >= mask.shape[1] // 2
    ids = subject.tokens(mask)
    return [subject.step(input_ids=ids, attention_mask=mask, token_type_ids=mask & second_half)]


def encoder(tokenize: Tokenize = by_tokenizer) -> Workload:
    checks: Scripts = {
        "padded on the right": lambda s: encode(s, mask_of(LENGTHS)),
        "padded on the left": lambda s: encode(s, mask_of(LENGTHS, "left")),
    }
    return Workload({"128 tokens": lambda s: encode(s, mask_of((128,)))}, checks, tokenize)


def decode(subject: Subject, prompt: Array, counts: list[int]) -> Script:
    """Reads a prompt with that mask, and then so many more tokens in each step."""
    mask = np.hstack([prompt, np.ones((len(prompt), sum(counts)), bool)])
    ids, positions = subject.tokens(mask), np.maximum(mask.cumsum(1) - 1, 0)
    script, start = [], 0
    for count in (prompt.shape[1], *counts):
        end = start + count
        feeds = {
            "input_ids": ids[:, start:end],
            "position_ids": positions[:, start:end],
            "attention_mask": mask[:, :end],
        }
        if start == 0:
            script.append(subject.step(**feeds, **subject.empty_cache(len(mask))))
        else:
            script.append(subject.step(subject.cache_links(), **feeds))
        start = end
    return script


def decoder(*caches: int, tokenize: Tokenize = by_tokenizer) -> Workload:
    def one_token(cache: int) -> Callable[[Subject], Script]:
        return lambda s: decode(s, mask_of((CHUNK,)), [CHUNK] * (cache // CHUNK - 1) + [1])

    cases: Scripts = {f"cache of {cache}": one_token(cache) for cache in caches}
    cases["prompt of 128"] = lambda s: decode(s, mask_of((128,)), [])
    steps = [1, 1, 3, 1]
    checks: Scripts = {
        "one sequence": lambda s: decode(s, mask_of((12,)), steps),
        "padded on the left": lambda s: decode(s, mask_of(LENGTHS, "left"), steps),
        "padded on the right": lambda s: decode(s, mask_of(LENGTHS), steps),
    }
    return Workload(cases, checks, tokenize)


def spectrograms(batch: int) -> Array:
    """Thirty seconds of gliding harmonics in bursts, in the range of Whisper's features."""
    row, band, frame = np.ogrid[:batch, :80, :3000]
    harmonics = np.cos(band / (1.5 + 0.4 * np.sin(frame / (40 + 9 * row))))
    return np.asarray(np.maximum(np.sin(frame / 11), 0) * (1 + harmonics) * (1 - band / 160) - 0.6)


def listen(subject: Subject, batch: int) -> Script:
    return [subject.step(input_features=spectrograms(batch))]


def audio_encoder() -> Workload:
    return Workload({"30 s": lambda s: listen(s, 1)}, {"a batch": lambda s: listen(s, 2)})


def encoded(subject: Subject, mask: Array) -> Array:
    """What the original encoder makes of sound, or of text with that mask."""
    with closing(Session(subject.session.path.with_name("encoder_model.onnx"))) as session:
        reader = Subject(session, subject.tokenize)
        is_audio = "input_features" in session.inputs
        [step] = listen(reader, len(mask)) if is_audio else encode(reader, mask)
        return session.run(step.feeds)["last_hidden_state"]


def decode_merged(subject: Subject, source: Array, prompt: int, steps: int) -> Script:
    """The first step takes the branch without a cache, which alone makes the encoder's keys."""
    ids = subject.tokens(np.ones((len(source), prompt + steps), bool))
    first = subject.step(
        input_ids=ids[:, :prompt],
        encoder_hidden_states=encoded(subject, source),
        encoder_attention_mask=source,
        use_cache_branch=np.array([False]),
        **subject.empty_cache(len(source)),
    )
    later = (
        subject.step(
            subject.cache_links("" if position == prompt else ".decoder."),
            input_ids=ids[:, position, None],
            use_cache_branch=np.array([True]),
        )
        for position in range(prompt, prompt + steps)
    )
    return [first, *later]


def merged_decoder() -> Workload:
    cases: Scripts = {
        "cache of 32": lambda s: decode_merged(s, mask_of((128,)), 32, 1),
        "first step": lambda s: decode_merged(s, mask_of((128,)), 4, 0),
    }
    checks: Scripts = {
        "one sequence": lambda s: decode_merged(s, mask_of((12,)), 1, 4),
        "a padded batch": lambda s: decode_merged(s, mask_of(LENGTHS[:2]), 4, 3),
    }
    return Workload(cases, checks)


def pictures(batch: int, height: int, width: int) -> Array:
    """Lines of text on a coloured ground, from 0 to 1, with the channels last."""
    from PIL import Image, ImageDraw

    random = np.random.default_rng(0)
    images = []
    for row in range(batch):
        ground = Image.fromarray(random.integers(120, 256, (4, 4, 3), np.uint8))
        image = ground.resize((width, height))
        for top in range(6, height, 48):
            start = row * ROW_DISTANCE + 2 * top
            ImageDraw.Draw(image).text((4, top), TEXT[start : start + 60], "black", font_size=30)
        images.append(np.asarray(image) / 255)
    return np.stack(images)


def vision(
    size: tuple[int, int],
    other_size: tuple[int, int] | None = None,
    span: tuple[int, int] = (-1, 1),
    channels_last: bool = False,
) -> Workload:
    def look(subject: Subject, images: Array) -> Script:
        images = span[0] + (span[1] - span[0]) * images
        images = images if channels_last else np.ascontiguousarray(images.transpose(0, 3, 1, 2))
        return [subject.step(**{next(iter(subject.session.inputs)): images})]

    height, width = other_size or size
    checks: Scripts = {
        "a batch": lambda s: look(s, pictures(2, height, width)),
        # A classifier that is sure of its answer would hide an error.
        "noise": lambda s: look(s, np.random.default_rng(0).random((1, height, width, 3))),
    }
    return Workload({f"{size[0]}x{size[1]}": lambda s: look(s, pictures(1, *size))}, checks)
