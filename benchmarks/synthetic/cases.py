"""The models that the benchmark runs on, and what becomes of each."""

import functools
import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from measure import Outcome
from synthetic import makers

HERE = Path(__file__).resolve().parent
DEEP_SIZES = (10_000, 100_000, 1_000_000)
AWKWARD_SIZES = {
    "many-users": 100_000,
    "shared-weight": 100_000,
    "wide-concat": 100_000,
    "wide-reads": 100_000,
    "collapsing-chain": 100_000,
    "equal-nodes": 100_000,
    "equal-constants": 100_000,
    "constant-chain": 100_000,
    "many-ifs": 10_000,
    "diamonds": 100_000,
}


@dataclass(frozen=True)
class Case:
    name: str
    kind: str  # Of makers.py. Cases of one kind come in order of size.
    size: int = 0
    external: bool = False
    idle_rules: int = 0  # Loaded beside `default`. Only rwc runs such a case.


@dataclass
class Result:
    nodes: int
    tools: dict[str, Outcome] = field(default_factory=dict)


def sized(kind: str, size: int) -> Case:
    return Case(f"{kind}-{size}", kind, size)


def all_cases() -> list[Case]:
    return [
        sized("heavy", 400),
        Case("heavy-4000-external", "heavy", 4000, external=True),
        sized("batchnorm", 100),
        *(sized("deep", size) for size in (3000, *DEEP_SIZES)),
        Case("deep-100000-idle-rules", "deep", 100_000, idle_rules=1000),
        *(sized(kind, n) for kind, size in AWKWARD_SIZES.items() for n in (size // 10, size)),
    ]


@functools.cache
def makers_version() -> str:
    sources = b"".join((HERE / name).read_bytes() for name in ("makers.py", "builder.py"))
    return hashlib.sha256(sources).hexdigest()[:8]


def made(cache: Path, kind: str, size: int, external: bool = False) -> Path:
    """Makes a file, unless the same makers have made it before."""
    suffix = ".rw" if kind == "idle-rules" else "-external.onnx" if external else ".onnx"
    path = cache / makers_version() / f"{kind}-{size}{suffix}"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        makers.make(kind, size, path, external)
    return path
