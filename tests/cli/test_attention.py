"""Where a fused attention kernel is not the subgraph: hidden rows, NaN, empty tensors, float16, and
axes that only share a name. Each case runs under both packs."""

import numpy as np
import pytest

from support import RELEASE, count_ops

PACKS = {"onnx": ["-r", "onnx", "--opset", "23"], "ort": ["-r", "ort"]}
pytestmark = [pytest.mark.every_release, pytest.mark.parametrize("pack", PACKS)]

NUMBERS = """
  zero = Constant<value_float=0.0>()   one = Constant<value_float=1.0>()
  hidden = Constant<value_float=-inf>() mild = Constant<value_float=-1e9>()
  lowest = Constant<value_float=-3.4028234663852886e38>()"""
RAW = "kt = Transpose<perm=[0, 1, 3, 2]>(k) raw = MatMul(q, kt)"
PLAIN = "p = Softmax(s) y = MatMul(p, v)"
GUARDED = "p = Softmax(s) nan = IsNaN(p) safe = Where(nan, zero, p) y = MatMul(safe, v)"
QKV = "float[B, 2, S, 8] q, float[B, 2, L, 8] k, float[B, 2, L, 8] v"


def noise(*shape):
    return np.random.default_rng(shape).normal(size=shape).round(2)


def heads(batches=(2, 2, 2), lengths=(3, 3, 3)):
    return {
        name: noise(batch, 2, length, 8) + shift
        for name, batch, length, shift in zip("qkv", batches, lengths, (0, 0.5, 1), strict=True)
    }


def fuses(rwc, pack, inputs, body, *runs, outputs="float[?, 2, ?, 8] y"):
    """Judges the result on each run's feeds, and says whether it has an attention kernel."""
    if pack == "onnx" and RELEASE < (1, 23):
        pytest.skip("this ONNX Runtime does not load opset 23")
    lines = [f"# feed: {name} = {array.tolist()}" for run in runs for name, array in run.items()]
    rwc.write("in.hints", "\n".join(lines))
    source = f"g ({inputs}) => ({outputs}) {{ {NUMBERS} {body} }}"
    result = rwc.apply(source, *PACKS[pack], for_ort=pack == "ort", opset=17)
    return any(op.endswith("Attention") for op in count_ops(result))


@pytest.mark.parametrize("weights", [PLAIN, GUARDED], ids=["plain", "guarded"])
@pytest.mark.parametrize("fill", ["hidden", "lowest"])
@pytest.mark.parametrize(
    "masking", ["m = Where(keep, zero, {}) s = Add(raw, m)", "s = Where(keep, raw, {})"]
)
def test_rows_without_a_key_keep_their_result(rwc, pack, masking, fill, weights):
    real = np.array([[1, 1, 0], [0, 1, 1], [0, 0, 0]], bool).reshape(3, 1, 1, 3)
    feeds = heads(batches=(3, 3, 3)) | {"keep": real & np.tri(3, dtype=bool)}
    body = f"{RAW} {masking.format(fill)} {weights}"
    assert fuses(rwc, pack, f"{QKV}, bool[B, 1, S, L] keep", body, feeds)


@pytest.mark.parametrize("weights", [PLAIN, GUARDED], ids=["plain", "guarded"])
@pytest.mark.parametrize("masking", ["s = Add(raw, m)", "s = Where(keep, raw, hidden)"])
@pytest.mark.parametrize("making", ["Div(x, x)", "Div(one, x)", "Log(x)"])
@pytest.mark.parametrize("operand", "qkv")
def test_a_padded_token_that_is_not_finite_does_what_it_did(
    rwc, pack, operand, making, masking, weights
):
    feeds = heads()
    feeds["x"] = np.abs(feeds.pop(operand)) + 0.5
    feeds["x"][0, :, 2] = 0
    inputs = ", ".join(f"float[2, 2, 3, 8] {name}" for name in feeds)
    body = f"""{operand} = {making} {RAW}
      keep = Constant<value=bool[3, 3] {{1, 0, 0, 1, 1, 0, 1, 1, 1}}>()
      m = Where(keep, zero, hidden) {masking} {weights}"""
    hides_nan = "Where" in masking and operand != "v"
    assert fuses(rwc, pack, inputs, body, feeds) != hides_nan


@pytest.mark.parametrize("weights", [PLAIN, GUARDED], ids=["plain", "guarded"])
@pytest.mark.parametrize("making", ["Log(prior)", "Div(one, prior)"])
def test_a_bias_that_is_not_finite_does_what_it_did(rwc, pack, making, weights):
    feeds = heads() | {"prior": np.array([[0, 0, 0], [1, -1, 2], [1, 0, 2]])}
    body = f"{RAW} m = {making} s = Add(raw, m) {weights}"
    assert fuses(rwc, pack, f"{QKV}, float[S, L] prior", body, feeds)


def test_a_score_may_be_below_a_mild_fill(rwc, pack):
    feeds = heads() | {"keep": np.tri(3, dtype=bool)}
    feeds["q"], feeds["k"] = np.abs(feeds["q"]) * 1e5, np.abs(feeds["k"]) * -1e5
    body = f"{RAW} s = Where(keep, raw, mild) {PLAIN}"
    assert not fuses(rwc, pack, f"{QKV}, bool[S, L] keep", body, feeds)


@pytest.mark.parametrize(
    "choice",
    [
        "q = Compress<axis=0>(x, keep) k = Identity(q)",
        "q = Compress<axis=2>(x, keep) k = Identity(x)",
        "q = Identity(x) k = Compress<axis=2>(x, keep)",
    ],
)
def test_the_model_may_select_nothing(rwc, pack, choice):
    body = f"{choice} v = Neg(k) {RAW} s = Identity(raw) {PLAIN}"
    runs = [{"keep": np.array(keep, bool)} for keep in ([0, 0, 0], [1, 0, 1])]
    if RELEASE < (1, 20) and "k = Compress" in choice:
        del runs[0]  # There the original has no answer: a MatMul of no terms is left unwritten.
    assert not fuses(rwc, pack, "float[3, 2, 3, 8] x, bool[3] keep", body, *runs)


@pytest.mark.parametrize(
    "scores", ["f = Cast<to=1>(raw) w = Softmax(f) p = Cast<to=10>(w)", "p = Softmax(raw)"]
)
def test_float16_scores_may_pass_its_range(rwc, pack, scores):
    feeds = heads()
    feeds["q"], feeds["k"] = (np.round(feeds[name] * 4 + 100) for name in "qk")
    inputs = ", ".join(f"float16[2, 2, 3, 8] {name}" for name in feeds)
    body = f"{RAW} {scores} y = MatMul(p, v)"
    assert fuses(rwc, pack, inputs, body, feeds, outputs="float16[2, 2, 3, 8] y")


def test_batches_of_one_name_may_broadcast(rwc, pack):
    runs = [heads(batches) for batches in [(1, 3, 3), (3, 1, 1), (1, 3, 1), (1, 1, 3), (3, 3, 3)]]
    assert fuses(rwc, pack, QKV, f"{RAW} s = Identity(raw) {PLAIN}", *runs)


def test_a_mask_may_be_one_along_an_axis_of_the_same_name(rwc, pack):
    shapes = [(1, 1, 3, 3), (2, 1, 1, 3), (2, 1, 3, 1), (2, 1, 3, 3)]
    runs = [heads() | {"m": noise(*shape)} for shape in shapes]
    assert fuses(rwc, pack, f"{QKV}, float[B, 1, S, L] m", f"{RAW} s = Add(raw, m) {PLAIN}", *runs)


def test_a_mask_of_another_name_may_enlarge_the_batch(rwc, pack):
    feeds = heads(batches=(1, 1, 1)) | {"m": noise(3, 1, 3, 3)}
    body = f"{RAW} s = Add(raw, m) {PLAIN}"
    assert not fuses(rwc, pack, f"{QKV}, float[M, 1, S, L] m", body, feeds)


def test_a_mask_of_another_name_may_stretch_a_single_key(rwc, pack):
    runs = [heads(lengths=(3, keys, 4)) | {"m": noise(4)} for keys in (1, 4)]
    assert fuses(rwc, pack, f"{QKV}, float[T] m", f"{RAW} s = Add(raw, m) {PLAIN}", *runs)


def test_a_later_reader_of_the_batch_does_not_hold_the_scores(rwc, pack):
    """As the mean pooling of a sentence encoder does."""
    body = f"""k = Neg(q) v = Abs(q) {RAW} s = Add(raw, m) {PLAIN}
      z = Tanh(y) batch = Shape<end=1>(z)"""
    runs = [{"q": noise(2, 2, 3, 8), "m": noise(batch, 1, 1, 3)} for batch in (1, 2)]
    inputs = "float[B, 2, S, 8] q, float[B, 1, 1, S] m"
    assert fuses(rwc, pack, inputs, body, *runs, outputs="float[?, 2, ?, 8] z, int64[1] batch")


def test_layers_fuse_though_each_may_fold_a_wider_batch_into_its_length(rwc, pack):
    """T5 views each layer's result as [batch, -1, width], so the lengths grow ever more tangled."""
    layers = 20
    inputs = "float[B, S, 16] x0, float[B, 1, S, L] m"
    body = """split = Constant<value_ints=[0, 0, 2, 8]>()  rest = Constant<value_ints=[-1, 16]>()
      batch = Shape<end=1>(x0)  merge = Concat<axis=0>(batch, rest)"""
    feeds = {"x0": noise(2, 3, 16), "m": noise(2, 1, 3, 4)}
    for i in range(layers):
        inputs += f", float[B, 2, L, 8] memory{i}"
        feeds[f"memory{i}"] = noise(2, 2, 4, 8) / 8
        body += f"""
          view{i} = Reshape(x{i}, split)  q{i} = Transpose<perm=[0, 2, 1, 3]>(view{i})
          k{i} = Tanh(memory{i})  # Keys that the caller keeps would not be copied for a kernel.
          kt{i} = Transpose<perm=[0, 1, 3, 2]>(k{i})  raw{i} = MatMul(q{i}, kt{i})
          s{i} = Add(raw{i}, m)  p{i} = Softmax(s{i})  out{i} = MatMul(p{i}, k{i})
          back{i} = Transpose<perm=[0, 2, 1, 3]>(out{i})  flat{i} = Reshape(back{i}, merge)
          x{i + 1} = Add(x{i}, flat{i})"""
    assert fuses(rwc, pack, inputs, body, feeds, outputs=f"float[?, ?, 16] x{layers}")
    assert count_ops(rwc.folder / "out.onnx")["Softmax"] == 0
