"""Run one other ONNX optimizer, file to file.

Usage: peers.py NAME IN OUT [SETTING]...

Prints one JSON line: the elapsed and the CPU seconds from load to saved file, without the
interpreter's start and the imports, and the peak resident memory of the process. Linux only.
"""

import json
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

# Each peer does its imports, then returns the part that is timed.
Run = Callable[[str, str], object]


def data_name(src: str, dst: str) -> str | None:
    """A model that has a data file gets one again."""
    return Path(dst).name + ".data" if Path(src + ".data").exists() else None


def on_proto(optimize: Callable[[Any], Any]) -> Run:
    import onnx

    def run(src: str, dst: str) -> None:
        name = data_name(src, dst)
        onnx.save(optimize(onnx.load(src)), dst, save_as_external_data=bool(name), location=name)

    return run


def onnxscript() -> Run:
    import onnx_ir as ir
    from onnxscript.optimizer import optimize

    return lambda src, dst: ir.save(optimize(ir.load(src)), dst, external_data=data_name(src, dst))


def onnxscript_ort() -> Run:
    import onnx_ir as ir
    from onnxscript.rewriter.ort_fusions import optimize_for_ort

    return lambda src, dst: ir.save(
        optimize_for_ort(ir.load(src))[0], dst, external_data=data_name(src, dst)
    )


def transformers(model_type: str, heads: str, hidden_size: str) -> Run:
    """ONNX Runtime's transformer optimizer. Level 0 leaves the rest to the loading session."""
    from onnxruntime.transformers.optimizer import FusionOptions, optimize_model

    options = FusionOptions(model_type)
    if model_type == "bert":
        options.use_raw_attention_mask()  # It would otherwise assume padding on the right.

    def run(src: str, dst: str) -> None:
        model = optimize_model(src, model_type, int(heads), int(hidden_size), options, opt_level=0)
        model.save_model_to_file(dst, use_external_data_format=bool(data_name(src, dst)))

    return run


def onnxslim() -> Run:
    import onnxruntime  # noqa: F401 (onnxslim would import it while being timed)
    from onnxslim import slim

    # Given a model and no output path, it skips its check and its summary tables.
    return on_proto(lambda model: slim(model, model_check=False))


def onnxsim() -> Run:
    import onnxruntime  # noqa: F401
    from onnxsim import simplify

    return on_proto(lambda model: simplify(model)[0])


def onnxoptimizer() -> Run:
    from onnxoptimizer import optimize

    return on_proto(optimize)


def onnxruntime() -> Run:
    """The basic level is the one that writes standard ONNX."""
    import onnxruntime as ort

    def run(src: str, dst: str) -> None:
        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = dst
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        if name := data_name(src, dst):
            key = "session.optimized_model_external_initializers_file_name"
            options.add_session_config_entry(key, name)
        ort.InferenceSession(src, options, providers=["CPUExecutionProvider"])

    return run


PEERS: dict[str, Callable[..., Run]] = {
    "onnxoptimizer": onnxoptimizer,
    "onnxruntime": onnxruntime,
    "onnxscript": onnxscript,
    "onnxscript-ort": onnxscript_ort,
    "onnxsim": onnxsim,
    "onnxslim": onnxslim,
    "transformers": transformers,
}


def peak_rss_mb() -> float:
    """Read VmHWM: unlike ru_maxrss, it is not inherited from the parent process."""
    status = Path("/proc/self/status").read_text()
    return round(int(status.split("VmHWM:")[1].split()[0]) / 1024, 1)


def main() -> None:
    if len(sys.argv) < 4 or sys.argv[1] not in PEERS:
        sys.exit(f"usage: peers.py {{{','.join(PEERS)}}} IN OUT [SETTING]...")
    name, src, dst, *settings = sys.argv[1:]
    run = PEERS[name](*settings)
    start, cpu_start = time.perf_counter(), time.process_time()
    with redirect_stdout(sys.stderr):
        run(src, dst)
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    print(json.dumps({"seconds": seconds, "cpu_seconds": cpu_seconds, "megabytes": peak_rss_mb()}))


if __name__ == "__main__":
    main()
