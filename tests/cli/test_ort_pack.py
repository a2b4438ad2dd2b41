"""The `ort` pack on attention layers as different libraries export them, judged in ONNX Runtime."""

import pytest

from support import RELEASE, count_ops

# The rows of the second sequence that precede its first real token have no key under a causal mask.
HINTS = """\
# dims: B=2 S=5 P=3 T=8
# feed: real = [[1, 1, 1, 0, 0], [0, 0, 1, 1, 1]]
# feed: real = [[1, 1, 1, 1, 1], [0, 0, 0, 0, 0]]
# dims: B=2 S=5 P=0 T=5
"""

PREAMBLE = """
  zero = Constant<value_int=0>()        one = Constant<value_int=1>()
  two = Constant<value_int=2>()         nought = Constant<value_float=0.0>()
  hidden = Constant<value_float=-inf>() scale = Constant<value_float=0.25>()
  lowest = Constant<value_float=-3.4028234663852886e38>()
  at0 = Constant<value_ints=[0]>()      at1 = Constant<value_ints=[1]>()
  at2 = Constant<value_ints=[2]>()      at3 = Constant<value_ints=[3]>()
  at12 = Constant<value_ints=[1, 2]>()  split = Constant<value_ints=[0, 0, -1, 16]>()
  merge = Constant<value_ints=[0, 0, 32]>()
  extents = Shape(x)                    length = Gather(extents, one)
  batch1 = Gather(extents, at0)         length1 = Gather(extents, at1)
  keys = Range(zero, length, one)       queries = Unsqueeze(keys, at1)
  seen = LessOrEqual(keys, queries)     is_real = Cast<to=9>(real)
  real4 = Unsqueeze(is_real, at12)      visible = And(seen, real4)
"""


def heads(name, source):
    return f"""
      {name}_view = Reshape({source}, split)
      {name} = Transpose<perm=[0, 2, 1, 3]>({name}_view)"""


def rotated(name, source):
    return f"""
      {name}_a, {name}_b = Split<axis=3>({source})    {name}_neg = Neg({name}_b)
      {name}_turn = Concat<axis=3>({name}_neg, {name}_a)
      {name}_c = Mul({source}, cos)                   {name}_s = Mul({name}_turn, sin)
      {name} = Add({name}_c, {name}_s)"""


def tables(angles):
    return f"wide = Concat<axis=-1>({angles}, {angles}) cos = Cos(wide) sin = Sin(wide)"


QKV = heads("q", "x") + heads("k", "x2") + heads("v", "x3")
SCORES = "kt = Transpose<perm=[0, 1, 3, 2]>(k) raw = MatMul(q, kt) scores = Mul(raw, scale)"
GUARDED = "nan = IsNaN(p) safe = Where(nan, nought, p) out = MatMul(safe, v)"
CAUSAL = f"mask = Where(visible, nought, hidden) s = Add(scores, mask) p = Softmax(s) {GUARDED}"
GROUPED = f"""
  {heads("q0", "x")} {heads("k0", "narrow")} {heads("v", "narrow2")} {tables("angles")}
  {rotated("q", "q0")} {rotated("k", "k0")} {SCORES} {CAUSAL}"""

LAYERS = {
    "guarded": f"{QKV} {SCORES} {CAUSAL}",
    "guarded by head": f"""{QKV} {SCORES}
      on = Constant<value=bool[2, 1, 1] {{1, 0}}>() either = Or(visible, on)
      mask = Where(either, nought, hidden) s = Add(scores, mask) p = Softmax(s) {GUARDED}""",
    "unguarded, so NaN": f"""{QKV} {SCORES}
      s = Where(visible, scores, hidden) p = Softmax(s) out = MatMul(p, v)""",
    "lowest, so the mean": f"""{QKV} {SCORES}
      s = Where(visible, scores, lowest) p = Softmax(s) out = MatMul(p, v)""",
    "mask cut from a table": f"""{QKV} {SCORES}
      size = Constant<value_ints=[1, 1, 9, 9]>() ones = ConstantOfShape<value=float[1] {{1}}>(size)
      table = Trilu<upper=0>(ones) rows = Slice(table, at0, length1, at2)
      cut = Slice(rows, at0, length1, at3) keep = Cast<to=9>(cut)
      s = Where(keep, scores, lowest) p = Softmax(s) out = MatMul(p, v)""",
    "heads folded into the batch": f"""{QKV}
      all_heads = Mul(batch1, two) rest = Constant<value_ints=[-1, 16]>()
      flat = Concat<axis=0>(all_heads, rest)
      q3 = Reshape(q, flat) k3 = Reshape(k, flat) v3 = Reshape(v, flat)
      kt = Transpose<perm=[0, 2, 1]>(k3) raw = MatMul(q3, kt)
      apart = Concat<axis=0>(batch1, at2, length1, length1) raw4 = Reshape(raw, apart)
      mask = Where(visible, nought, lowest) s4 = Add(raw4, mask)
      together = Concat<axis=0>(all_heads, length1, length1) s = Reshape(s4, together)
      p = Softmax(s) out3 = MatMul(p, v3) size = Constant<value_ints=[16]>()
      unfold = Concat<axis=0>(batch1, at2, length1, size) out = Reshape(out3, unfold)""",
    "stacked projection": f"""
      packed = MatMul(x, w) stack = Constant<value_ints=[0, 0, 3, 2, 16]>()
      five = Reshape(packed, stack) parts = Transpose<perm=[2, 0, 3, 1, 4]>(five)
      q = Gather(parts, zero) k = Gather(parts, one) v = Gather(parts, two)
      {SCORES} p = Softmax(scores) out = MatMul(p, v)""",
    "one key head, rotated": GROUPED,
    "rotated by given positions": f"""
      {heads("q0", "x")} {heads("k0", "x2")} {heads("v", "x3")}
      turns = Unsqueeze(batched_angles, at1) {tables("turns")}
      {rotated("q", "q0")} {rotated("k", "k0")} {SCORES} {CAUSAL}""",
    "cached": f"""{heads("q", "x")} {heads("k0", "x2")} {heads("v0", "x3")}
      k = Concat<axis=2>(past, k0) v = Concat<axis=2>(past2, v0) {SCORES}
      mask = Unsqueeze(long_mask, at12) s = Add(scores, mask) p = Softmax(s) out = MatMul(p, v)""",
}


def layer(rwc, body, hints=HINTS):
    text = f"""{hints}<ir_version: 8, opset_import: ["" : 17]>
    g (float[B, S, 32] x, float[B, S, 32] x2, float[B, S, 32] x3, int64[B, S] real,
       float[B, S, 16] narrow, float[B, S, 16] narrow2, float[S, 8] angles,
       float[B, S, 8] batched_angles, float[B, 2, P, 16] past, float[B, 2, P, 16] past2,
       float[B, T] long_mask, float[32, 96] w) => (float[B, S, 32] y) {{
      {PREAMBLE} {body}
      back = Transpose<perm=[0, 2, 1, 3]>(out) y = Reshape(back, merge)
    }}"""
    path = rwc.model(text)
    rwc.write(path.with_suffix(".hints").name, hints)
    return path


@pytest.mark.every_release
@pytest.mark.parametrize("name", LAYERS)
def test_attention_is_fused_and_keeps_masked_rows(rwc, name):
    flags = ["-r", "ort", "--same-dims"]
    ops = count_ops(rwc.apply(layer(rwc, LAYERS[name]), *flags, for_ort=True))
    assert ops["MultiHeadAttention"] + ops["Attention"] == 1
    assert ops["Softmax"] == ops["Neg"] == 0
    rwc("apply", *flags, "out.onnx", "-o", "again.onnx")
    assert (rwc.folder / "again.onnx").read_bytes() == (rwc.folder / "out.onnx").read_bytes()


@pytest.mark.every_release
@pytest.mark.parametrize("name", LAYERS)
def test_attention_is_fused_though_each_input_has_its_own_axes(rwc, name):
    """But for a fold of separate inputs, which would mix their batches and lengths."""
    ops = count_ops(rwc.apply(layer(rwc, LAYERS[name]), "-r", "ort", for_ort=True))
    assert ops["Softmax"] == (name == "heads folded into the batch")


@pytest.mark.every_release
def test_grouped_attention_takes_symbolic_sizes_on_a_promise(rwc):
    flags = ["-r", "ort", "--same-dims", "--set", "nonempty_inputs=true"]
    flags += ["--set", "min_ort_version=1.22"] if RELEASE >= (1, 22) else []
    ops = count_ops(rwc.apply(layer(rwc, GROUPED), *flags, for_ort=True))
    if RELEASE >= (1, 22):
        assert ops["GroupQueryAttention"] == 1
        assert ops["RotaryEmbedding"] == ops["Transpose"] == 0
    else:
        assert ops["MultiHeadAttention"] == 1, "the grouped kernel takes no bias yet"
