"""Say whether optimized models behave like their original, in ONNX Runtime.

Usage: verdict.py ORIGINAL RESULT REFERENCE

Prints "right", or what is wrong. REFERENCE is a file that keeps the original's outputs between
calls. Without RESULT and REFERENCE, prints the number of nodes as the judge counts them.
"""

import pickle
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
import judge


def main() -> None:
    original, *rest = map(Path, sys.argv[1:])
    if not rest:
        print(len(judge.op_types(judge.load(original))))
        return
    result, reference = rest
    if not reference.exists():
        reference.write_bytes(pickle.dumps(judge.observe(original, judge.read_hints(original))))
    print(judge.find_fault(original, result, pickle.loads(reference.read_bytes())) or "right")


if __name__ == "__main__":
    main()
