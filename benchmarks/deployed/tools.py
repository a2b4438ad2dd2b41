"""The optimizers that are compared, and running each on a model."""

import importlib.metadata
import json
from dataclasses import asdict
from pathlib import Path

from deployed.catalog import Model
from measure import Command, Failure, Outcome, measure_peer, measure_process
from verdict import count_nodes

ORIGINAL, CONTROL = "original", "control"
PACKS = {
    "default": ("-r", "default"),
    "onnx": ("-r", "onnx", "--opset", "23"),
    "ort": ("-r", "ort"),
}
# The names of peers.py, and their packages.
PEERS = {
    "onnxslim": "onnxslim",
    "onnxsim": "onnxsim",
    "onnxscript": "onnxscript",
    "onnxscript-ort": "onnxscript",
    "transformers": "onnxruntime",
}
TOOLS = (CONTROL, *PACKS, *PEERS)
LONGEST_SECONDS = 1200


def applies(tool: str, model: Model) -> bool:
    return tool != "transformers" or model.transformer is not None


def run_pack(rwc: Path, pack: str, original: Path, output: Path) -> Outcome:
    command: Command = [rwc, "apply", "-q", *PACKS[pack], original, "-o", output]
    try:
        outcome = measure_process(command, output.parent, LONGEST_SECONDS)
        outcome.nodes = count_nodes(output)
    except Failure as failure:
        return failure.outcome()
    return outcome


def peer_output(cache: Path, name: str, peer: str) -> Path:
    version = importlib.metadata.version(PEERS[peer])
    return cache / "peers" / name / f"{peer}-{version}" / "model.onnx"


def run_peer(peer: str, model: Model, original: Path, output: Path) -> Outcome:
    """A peer is slow, so its file and figures are kept for as long as the original is."""
    record = output.with_name("outcome.json")
    if record.exists() and record.stat().st_mtime >= original.stat().st_mtime:
        return Outcome(**json.loads(record.read_text()))
    settings = [str(word) for word in model.transformer or () if peer == "transformers"]
    try:
        outcome = measure_peer(peer, original, output, LONGEST_SECONDS, settings)
        outcome.nodes = count_nodes(output)
    except Failure as failure:
        return failure.outcome()
    record.write_text(json.dumps(asdict(outcome)))
    return outcome
