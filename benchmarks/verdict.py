"""Say whether optimized models behave like their original, in ONNX Runtime.

Usage: verdict.py ORIGINAL RESULT REFERENCE

Prints "right", or what is wrong. REFERENCE is a file that keeps the original's outputs between
calls.
"""

import pickle
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))


def count_nodes(model: Path) -> int:
    """As the judge counts them: with those of subgraphs, and without Constants."""
    import judge  # Here, so that the process of each timed session starts without it.

    return len(judge.op_types(judge.load(model)))


def main() -> None:
    import judge

    original, result, reference = map(Path, sys.argv[1:])
    if not reference.exists():
        reference.write_bytes(pickle.dumps(judge.observe(original, judge.read_hints(original))))
    print(judge.find_fault(original, result, pickle.loads(reference.read_bytes())) or "right")


if __name__ == "__main__":
    main()
