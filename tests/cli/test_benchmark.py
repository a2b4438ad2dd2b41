"""The benchmark, on tiny models that stand in its cache for the full-size ones."""

import re
import shutil
import subprocess
import sys
import zipfile
from contextlib import closing
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest

from deployed import inference, manual, report, sources, workloads
from deployed.catalog import MODELS
from deployed.tools import TOOLS
from deployed.trial import Result, Trial
from measure import Outcome
from support import ROOT, RWC, environment

ENCODER = """
(int32[B, S] input_ids, int32[B, S] attention_mask) => (float[B, S] y) {
    ids = Cast<to=1>(input_ids)
    mask = Cast<to=1>(attention_mask)
    copy = Identity(ids)
    y = Add(copy, mask)
}"""
DECODER = """
(int64[B, S] input_ids, float[B, 1, P, 1] "past_key_values.0.key")
    => (float[B, 1, T, 1] "present.0.key") <int64[2] axes = {1, 3}> {
    ids = Cast<to=1>(input_ids)
    new = Unsqueeze(ids, axes)
    "present.0.key" = Concat<axis=2>("past_key_values.0.key", new)
}"""
MERGED = """
(int64[B, S] input_ids, float[B, L] encoder_hidden_states, bool[1] use_cache_branch,
 float[B, 1, P, 1] "past_key_values.0.decoder.key",
 float[B, 1, E, 1] "past_key_values.0.encoder.key")
    => (float[B, 1, T, 1] "present.0.decoder.key", float[B, 1, L, 1] "present.0.encoder.key")
    <int64[2] axes = {1, 3}> {
    ids = Cast<to=1>(input_ids)
    new = Unsqueeze(ids, axes)
    "present.0.decoder.key" = Concat<axis=2>("past_key_values.0.decoder.key", new)
    keys = Unsqueeze(encoder_hidden_states, axes)
    zeros = Sub(keys, keys)
    "present.0.encoder.key" = Where(use_cache_branch, zeros, keys)
}"""
NAME = "keras-transformer"


def save(path, graph):
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> g {graph}'), path)
    return path


def script(name, *args, status=0):
    command = [sys.executable, ROOT / "benchmarks" / name, "--rwc", RWC, *args]
    result = subprocess.run(command, capture_output=True, text=True, env=environment(), check=False)
    assert result.returncode == status, result.stderr
    return result


@pytest.fixture
def benchmark(tmp_path):
    save(tmp_path / "models" / NAME / "model.onnx", ENCODER)
    return lambda *args, **kwargs: script(
        "run.py", "--cache", tmp_path, "--seconds=0", *args, **kwargs
    )


def test_it_measures_a_pack_and_keeps_what_a_peer_made(benchmark, tmp_path):
    output = benchmark(NAME, "--tools=default,ort,onnxscript", "--profile").stdout
    assert f"| {NAME} | 4 | 3 | 3 | 3 |" in output
    assert re.search(rf"\| {NAME} \| 128 tokens \| \S+ ms( \| \d+\.\d\d){{3}} \|", output)
    assert re.search(r"\| Cast \| \S+ ms \(2\)", output)
    assert "Faults" not in output
    [made] = tmp_path.glob("peers/*/*/model.onnx")
    before = made.stat().st_mtime_ns
    benchmark(NAME, "--tools=onnxscript", "--prepare")
    assert made.stat().st_mtime_ns == before


def test_a_file_that_ignores_padding_or_does_not_load_is_not_timed(benchmark, tmp_path):
    unmasked = ENCODER.replace("Cast<to=1>(attention_mask)", "Constant<value_float=1.0>()")
    wrong, broken = save(tmp_path / "wrong.onnx", unmasked), tmp_path / "broken.onnx"
    broken.write_text("no model")
    output = benchmark(NAME, "--file", wrong, "--file", broken, status=1).stdout
    assert re.search(r"\| \d+\.\d\d \| wrong \| fails \|", output)
    assert "wrong.onnx: wrong: padded on the right, step 1: y is off by" in output


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        (["nothing"], 2, "no model matches 'nothing'"),
        ([NAME, "--tools=ort,fast"], 2, "no tool is called 'fast'"),
        ([NAME, "--case=cache*"], 2, "no case matches"),
        (["--file", __file__], 2, "exactly one model"),
        ([NAME, "--tools=ort", "--update-docs"], 2, "needs every tool"),
        ([NAME, "--saved"], 1, "has no saved result"),
    ],
)
def test_it_refuses_what_it_cannot_do(benchmark, args, status, message):
    assert message in benchmark(*args, status=status).stderr


def test_each_candidate_decodes_on_its_own_cache(tmp_path):
    """Each step of this one is within the tolerance, but the errors add up."""
    drifting = DECODER.replace("{1, 3}>", "{1, 3}, float gain = {1.0009}>").replace(
        '"present.0.key" = Concat<axis=2>("past_key_values.0.key", new)',
        'old = Mul("past_key_values.0.key", gain) "present.0.key" = Concat<axis=2>(old, new)',
    )
    result = Result(3, {"drifting": Outcome()})
    workload = workloads.decoder(512, tokenize=workloads.by_bytes)
    original = save(tmp_path / "model.onnx", DECODER)
    with closing(Trial(original, workload, ["cache of 512"], result)) as trial:
        trial.admit("drifting", save(tmp_path / "drifting.onnx", drifting))
        trial.check()
    feeds = trial.feeds["cache of 512"]
    assert result.tools["drifting"].detail.startswith("one sequence, step 4: present.0.key")
    text = list(workloads.TEXT.encode()[:513])
    assert feeds["past_key_values.0.key"].ravel().tolist() == text[:512]
    assert feeds["input_ids"].tolist() == [text[512:]]


def test_a_merged_decoder_takes_both_branches_and_keeps_the_encoders_keys(tmp_path):
    encoder = re.sub(r"\by\b", "last_hidden_state", ENCODER)
    save(tmp_path / "encoder_model.onnx", encoder)
    with closing(inference.Session(save(tmp_path / "model.onnx", MERGED))) as session:
        subject = workloads.Subject(session, workloads.by_bytes)
        steps = workloads.decode_merged(subject, workloads.mask_of((5, 2)), 4, 2)
        first, _, last = (feeds for feeds, _ in inference.walk(steps, session))
    assert not first["use_cache_branch"] and last["use_cache_branch"]
    assert last["past_key_values.0.decoder.key"].shape == (2, 1, 5, 1)
    keys = last["past_key_values.0.encoder.key"][:, 0, :, 0]
    assert keys.any() and np.array_equal(keys, first["encoder_hidden_states"])


@pytest.mark.parametrize(
    ("got", "wanted", "is_right"),
    [
        ([1, 1e-5], [1, 0], True),
        ([1, 0.01], [1, 0], False),
        ([2e-5], [1e-5], False),
        ([1e-7], [0], True),
        ([1, np.nan], [1, 2], False),
        ([1, 2], [1, np.nan], False),
        ([-np.inf, np.nan], [-np.inf, np.nan], True),
        ([np.inf, 5], [np.inf, 1], False),
        ([[1]], [1], False),
        ([], [], True),
    ],
)
def test_what_counts_as_right(got, wanted, is_right):
    error = inference.error_of(np.array(got, np.float32), np.array(wanted, np.float32))
    assert (error <= inference.TOLERANCE) == is_right


def invented(name, **ratios):
    tools = {tool: Outcome("right", 1.0, 1.0, 10.0, 7) for tool in TOOLS}
    times = {"original": [2.0], **{tool: [2.0 * ratios.get(tool, 1)] for tool in TOOLS}}
    cases = dict.fromkeys(MODELS[name].workload.cases, times)
    return Result(9, tools, dict.fromkeys(TOOLS, 0.0), cases)


def test_a_target_needs_both_packs_to_be_right_and_fast():
    results = {"vit": invented("vit", onnx=0.9, ort=0.94)}
    assert "| 0.94 | 0.90 | 0.94 | yes |" in report.targets(results)
    assert "**no**" in report.targets({"vit": invented("vit", onnx=0.95, ort=0.9)})
    results["vit"].tools["ort"].verdict = "wrong"
    del results["vit"].errors["ort"]
    assert "| 0.90 | wrong | **no** |" in report.targets(results)


def test_it_names_a_pack_that_is_slower_than_default():
    assert report.slowdowns({"vit": invented("vit", default=0.9, onnx=0.92, ort=0.95)}).endswith(
        ":\n\n- `ort` on vit, 224x224: 1.056"
    )
    assert report.slowdowns({"vit": invented("vit", onnx=1.02)}).startswith("No pack")


def test_it_fills_every_block_of_the_manual(tmp_path):
    for page in manual.PAGES:
        (tmp_path / page).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / page, tmp_path / page)
    results = {name: invented(name, ort=0.12) for name in MODELS}
    manual.update(tmp_path, results, {"rwc": "0"})
    filled = set()
    for page in manual.PAGES:
        old, new = ((folder / page).read_text("utf-8") for folder in (ROOT, tmp_path))
        assert "0.12" in new
        assert manual.BLOCK.sub("", old) == manual.BLOCK.sub("", new)
        filled.update(manual.BLOCK.findall(new))
    assert filled == set(manual.blocks(results, {}))
    assert "vit, 224x224" in ElementTree.parse(tmp_path / manual.CHART).getroot().itertext()


def test_a_model_is_cached_only_once_it_is_complete(tmp_path, monkeypatch):
    def download(*command):
        with zipfile.ZipFile(f"{command[command.index('-d') + 1]}/a.whl", "w") as wheel:
            wheel.writestr("package/net.onnx", "weights")

    def fail(*command):
        raise subprocess.CalledProcessError(1, command)

    source = sources.Wheel("net", "package==1", "net.onnx")
    monkeypatch.setattr(sources, "call", fail)
    with pytest.raises(subprocess.CalledProcessError):
        sources.fetch(source, tmp_path)
    for call in (download, fail):
        monkeypatch.setattr(sources, "call", call)
        assert (sources.fetch(source, tmp_path) / "model.onnx").read_text() == "weights"


def test_the_scaling_benchmark_judges_a_generated_model(tmp_path):
    result = script("scaling.py", "--no-peers", "--cache", tmp_path, "--out", tmp_path, "deep-3000")
    assert re.search(r"deep-3000 +rwc .* right", result.stderr)


def test_the_rewriting_benchmark_times_small_models(tmp_path):
    save(tmp_path / "model.onnx", ENCODER)
    result = script("rewriting.py", "small", "--folder", tmp_path, "--cache", tmp_path / "cache")
    assert re.search(r"\| `default` \| \S+ ms \| 1 \|\n.*small pack.*\n.*optimizer", result.stdout)
