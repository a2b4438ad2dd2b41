"""Decoders with a cache, as they are exported: each input has its own axes, and each layer cuts the
mask to the length of its own cache."""

import numpy as np
import onnx
import pytest

import judge
from support import RELEASE, ROOT, count_ops

PACKS = {"onnx": ["-r", "onnx", "--opset", "23"], "ort": ["-r", "ort"]}
pytestmark = [pytest.mark.every_release, pytest.mark.parametrize("pack", PACKS)]

# A prompt, then one token, then several on a cache. The second sequence is padded on the left.
STEPS = """\
# dims: B=2 S=3 P=0 T=3
# feed: real = [[1, 1, 1], [0, 0, 1]]
# dims: B=2 S=1 P=3 T=4
# feed: real = [[1, 1, 1, 1], [0, 0, 1, 1]]
# dims: B=2 S=2 P=1 T=3
# feed: real = [[1, 1, 1], [0, 0, 1]]
"""

PREAMBLE = """
  one = Constant<value_int=1>()           two = Constant<value_int=2>()
  zero = Constant<value_int=0>()          nought = Constant<value_float=0.0>()
  hidden = Constant<value_float=-inf>()   at0 = Constant<value_ints=[0]>()
  at1 = Constant<value_ints=[1]>()        at2 = Constant<value_ints=[2]>()
  at3 = Constant<value_ints=[3]>()        at12 = Constant<value_ints=[1, 2]>()
  six = Constant<value_ints=[0, 0, 6, 4]>()       pair = Constant<value_ints=[0, 0, 2, 4]>()
  thrice = Constant<value_ints=[3, 1, 1]>()       repeated = Constant<value_ints=[0, 6, -1, 4]>()
  merge = Constant<value_ints=[0, 0, 24]>()"""

MASK = """
  extents = Shape(x0)  length = Gather(extents, one)  cached = Shape(past_k0)
  start = Gather(cached, two)  total = Add(start, length)
  keys = Range(zero, total, one)  new = Range(start, total, one)  queries = Unsqueeze(new, at1)
  seen = LessOrEqual(keys, queries)  is_real = Cast<to=9>(real)  real4 = Unsqueeze(is_real, at12)
  visible = And(seen, real4)"""


# Ways to repeat the two heads of all_NAME three times, as NAME.
EXPANDED = """
      NAME_apart = Unsqueeze(all_NAME, at2)
      NAME_wide = Expand(NAME_apart, thrice)  NAME = Reshape(NAME_wide, repeated)"""
INTERLEAVED = """
      NAME_apart = Unsqueeze(all_NAME, at2)  NAME_wide = Expand(NAME_apart, thrice)
      NAME_batch = Shape<end=1>(all_NAME)  NAME_rest = Shape<start=2>(all_NAME)
      NAME_open = Neg(at1)  NAME_to = Concat<axis=0>(NAME_batch, NAME_open, NAME_rest)
      NAME = Reshape(NAME_wide, NAME_to)"""
TILED = """
      NAME_counts = Constant<value_ints=[1, 3, 1, 1]>()  NAME = Tile(all_NAME, NAME_counts)"""


def cached_heads(name, repeat):
    return f"""
      {name}_flat = MatMul(x{name[1:]}, w{name[0]})  {name}_view = Reshape({name}_flat, pair)
      {name}_new = Transpose<perm=[0, 2, 1, 3]>({name}_view)
      all_{name} = Concat<axis=2>(past_{name}, {name}_new)
      {repeat.replace("NAME", name)}"""


def layer(i, repeat):
    return f"""{cached_heads(f"k{i}", repeat)} {cached_heads(f"v{i}", repeat)}
      view{i} = Reshape(x{i}, six)  q{i} = Transpose<perm=[0, 2, 1, 3]>(view{i})
      n{i} = Shape<start=2, end=3>(k{i})  cut{i} = Slice(visible, at0, n{i}, at3)
      mask{i} = Where(cut{i}, nought, hidden)  kt{i} = Transpose<perm=[0, 1, 3, 2]>(k{i})
      raw{i} = MatMul(q{i}, kt{i})  s{i} = Add(raw{i}, mask{i})  p{i} = Softmax(s{i})
      nan{i} = IsNaN(p{i})  safe{i} = Where(nan{i}, nought, p{i})  out{i} = MatMul(safe{i}, v{i})
      back{i} = Transpose<perm=[0, 2, 1, 3]>(out{i})  flat{i} = Reshape(back{i}, merge)
      x{i + 1} = Add(x{i}, flat{i})"""


def weights(name, rows, columns):
    numbers = np.random.default_rng(list(name.encode())).normal(size=rows * columns) / 4
    return f"float[{rows}, {columns}] {name} = {{{', '.join(f'{n:.2f}' for n in numbers)}}}"


def decoder(rwc, layers=3, repeat=EXPANDED):
    names = [f"{kind}{i}" for i in range(layers) for kind in "kv"]
    pasts = ", ".join(f"float[B, 2, P, 4] past_{name}" for name in names)
    presents = ", ".join(f"float[B, 2, T, 4] all_{name}" for name in names)
    rwc.write("in.hints", STEPS)
    return rwc.model(f"""
      g (float[B, S, 24] x0, int64[B, T] real, {pasts}) => (float[B, S, 5] logits, {presents})
      <{weights("wk", 24, 8)}, {weights("wv", 24, 8)}, {weights("head", 24, 5)}> {{
        {PREAMBLE} {MASK} {"".join(layer(i, repeat) for i in range(layers))}
        logits = MatMul(x{layers}, head)
      }}""")


@pytest.fixture(name="flags")
def flags_of(pack):
    if pack == "onnx" and RELEASE < (1, 23):
        pytest.skip("this ONNX Runtime does not load opset 23")
    return PACKS[pack]


@pytest.mark.parametrize("newest", [False, True], ids=["any release", "this release"])
def test_a_cache_is_not_repeated_for_its_group(rwc, pack, flags, newest):
    unlocked = ["--set", "min_ort_version={}.{}".format(*RELEASE)] * newest
    result = rwc.apply(decoder(rwc), *flags, *unlocked, for_ort=pack == "ort")
    kernels = [node for node in result.graph.node if node.op_type.endswith("Attention")]
    assert len(kernels) == 3
    if pack == "ort" or (newest and RELEASE >= (1, 24)):
        assert [list(node.output[1:]) for node in kernels] == [
            [f"all_k{i}", f"all_v{i}"] for i in range(3)
        ]
    else:
        assert [list(node.input[1:3]) for node in kernels] == [
            [f"all_k{i}", f"all_v{i}"] for i in range(3)
        ]
    assert count_ops(result)["ReduceMax"] <= 1, "no later layer looks for hidden rows"


def test_nor_is_it_by_repeat_interleave(rwc, pack, flags):
    result = rwc.apply(decoder(rwc, 1, INTERLEAVED), *flags, for_ort=pack == "ort")
    (kernel,) = [node for node in result.graph.node if node.op_type.endswith("Attention")]
    assert {"all_k0", "all_v0"} <= {*kernel.input, *kernel.output}


def test_a_tiled_cache_is_not_copied_again(rwc, pack, flags):
    result = rwc.apply(decoder(rwc, 1, TILED), *flags, for_ort=pack == "ort")
    (kernel,) = [node for node in result.graph.node if node.op_type.endswith("Attention")]
    tiled = {node.output[0] for node in result.graph.node if node.op_type == "Tile"}
    assert set(kernel.input[1:3]) <= tiled


def test_the_example_keeps_the_last_logits_and_the_whole_cache(rwc, flags):
    before = decoder(rwc)
    example = ROOT / "examples" / "last_logits"
    result = rwc.apply(before, *flags, "-r", example, judged=False)
    onnx.checker.check_model(result)
    assert result.graph.node[-1].op_type == "MatMul", "the Slice has moved upstream"
    rng = np.random.default_rng(0)
    feed = {
        "x0": rng.normal(size=(2, 3, 24)).astype("f"),
        "real": np.array([[1] * 5, [0, 0, 0, 1, 1]]),
    }
    feed |= {i.name: rng.normal(size=(2, 2, 2, 4)).astype("f") for i in result.graph.input[2:]}
    logits, *cache = judge.open_session(before).run(None, feed)
    outputs = judge.open_session(rwc.folder / "out.onnx").run(None, feed)
    for actual, wanted in zip(outputs, [logits[:, -1:], *cache], strict=True):
        np.testing.assert_allclose(actual, wanted, atol=1e-4, strict=True)


CROSS = f"""
g (float[B, S, 24] x, float[B, 6, L, 4] k, float[B, 6, L, 4] v) => (float[?, 6, ?, 4] y) {{
  {PREAMBLE} view = Reshape(x, six)  tanh = Tanh(view)  q = Transpose<perm=[0, 2, 1, 3]>(tanh)
  half = Constant<value_float=0.5>()  kt = Transpose<perm=[0, 1, 3, 2]>(k)  scaled = Mul(kt, half)
  s = MatMul(q, scaled)  p = Softmax(s)  y = MatMul(p, v)
}}"""


def test_the_encoder_s_keys_are_not_copied_at_each_step(rwc, pack, flags):
    ops = count_ops(rwc.apply(CROSS, *flags, for_ort=pack == "ort"))
    assert ops["Softmax"] == 1
    assert ops["Expand"] == 0


def test_attention_to_them_fuses_when_the_batches_are_one(rwc, pack, flags):
    ops = count_ops(rwc.apply(CROSS, *flags, "--same-dims", for_ort=pack == "ort"))
    assert ops["Softmax"] == ops["Expand"] == 0
