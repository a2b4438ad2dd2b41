"""contrib's float operators against ONNX Runtime: each kernel computes its `means`, and its
`requires` excludes forms that the kernel refuses."""

import re

import numpy as np
import onnx
import pytest

from judge import open_session
from support import parse

# Each case is the inputs, then one node. `f`, `u`, `s`, `i` and `l` are float, uint8, int8, int32
# and int64; integers are 0 or 1 unless given after `=`.
ACCEPTED = """
a f4,2,8 b f2,8,3 : FusedMatMul<transBatchA=1, alpha=0.5>(a, b)
a f8,2,4 b f3,2,8 : FusedMatMul<transBatchA=1, transA=1, transBatchB=1, transB=1>(a, b)
a f8 b f3,8 : FusedMatMul<transB=1>(a, b)
a f2,8,4 b f8,3 : FusedMatMul<transA=1>(a, b)
x f1,4,5 w f2,2,3 b f2 z f1,2,5 : FusedConv<group=2, pads=[1, 1], activation="Tanh">(x, w, b, z)
x f1,2,5,5 w f3,2,2,2 : FusedConv<activation="Clip", activation_params=[-0.5, 1.0]>(x, w)
x f1,2,5 w f3,2,2 : FusedConv<activation="HardSigmoid", activation_params=[0.3, 0.4]>(x, w)
x f1,2,5 w f3,2,2 : FusedConv<activation="LeakyRelu", activation_params=[0.3]>(x, w)
a f2,4 b f3,4 c f3 : FusedGemm<transB=1, beta=2.0, activation="Softsign">(a, b, c)
a f2,4 b f4,3 : FusedGemm<activation="Celu", activation_alpha=2.0>(a, b)
a f2,4 b f4,3 : FusedGemm<activation="Selu", activation_alpha=2.0, activation_gamma=3.0>(a, b)
x f2,8 : Gelu(x)
x f2,8 b f8 : BiasGelu(x, b)
x f2,8 b f8 : FastGelu(x, b)
x f2,8 : QuickGelu(x)
x f2,3,8 g f3,8 : .SimplifiedLayerNormalization<axis=1, epsilon=0.1>(x, g)
x f2,3,8 g f8 b f8 : .LayerNormalization<epsilon=0.1>(x, g, b)
x f2,3,8 s f3,8 g f8 b f8 c f8 : y, , , sum = SkipLayerNormalization(x, s, g, b, c)
x f2,3,8 s f1,3,8 g f8 c f8 : y, , , sum = SkipSimplifiedLayerNormalization(x, s, g, c)
i i2,3 w f2,8 p f4,8 g f8 b f8 : y, n, sum = EmbedLayerNormalization(i, i, w, p, w, g, b, i)
i i2,3 w f2,8 p f2,8 g f8 at i1,3 : y, n = EmbedLayerNormalization(i, , w, p, , g, g, , at)
x f2,2,3,8 at l2,3 c f4,4 s f4,4 : RotaryEmbedding<interleaved=1>(x, at, c, s)
x f2,3,16 at l1=1 c f4,4 s f4,4 : RotaryEmbedding(x, at, c, s)
x f2,3,16 at l2,3 c f4,2 s f4,2 : RotaryEmbedding<num_heads=2, rotary_embedding_dim=4>(x, at, c, s)
q f2,3,8 k f2,5,8 v f2,5,4 b f20 m i2,5 : MultiHeadAttention<num_heads=2>(q, k, v, b, m)
q f2,3,8 k f2,2,5,4 m f1,2,3,5 : MultiHeadAttention<num_heads=2, scale=-2.0>(q, k, k, , , m)
q f2,3,8 k f2,2,3,4 : MultiHeadAttention<num_heads=2, unidirectional=1>(q, k, k)
q f2,3,8 p f2,2,2,4 : y, k, v = \
  MultiHeadAttention<num_heads=2, unidirectional=1>(q, q, q, , , , p, p)
x f2,3,6 w f6,20 b f20 m i2,3 : Attention<num_heads=2, qkv_hidden_sizes=[8, 8, 4]>(x, w, b, m)
x f2,3,6 w f6,24 b f24 m f2,1,3,3 : Attention<num_heads=2, unidirectional=1>(x, w, b, , , m)
q f2,3,32 k f2,3,16 n i2=2 t i=3 m f2,1,3,3 : \
  GQA<num_heads=4, kv_num_heads=2>(q, k, k, , , n, t, , , , m)
q f2,3,64 n i2=2 t i=3 c f3,8 s f3,8 : \
  GQA<num_heads=2, kv_num_heads=1, do_rotary=1>(q, , , , , n, t, c, s)
q f1,2,64 p f1,1,3,16 n i1=4 t i=5 c f6,8 : \
  GQA<num_heads=2, kv_num_heads=1, do_rotary=1>(q, , , p, p, n, t, c, c)
a u2,4 b s4,3 p f q f3 z u b0 s3 c f3 : MatMulIntegerToFloat(a, b, p, q, z, b0, c)
a f2,4 b u4,3 q f z u c f3 : DynamicQuantizeMatMul(a, b, q, z, c)
"""

# The kernel fails on these.
REFUSED = """
a f4,2,8 b f8,3 : FusedMatMul<transBatchA=1>(a, b)
x f2,2,5 w f2,2,1 b f2 z f1,2,5 : FusedConv(x, w, b, z)
x f1,2,5 w f3,2,2 : FusedConv<activation="LeakyRelu">(x, w)
a f2,4 b f4,3 : FusedGemm<activation="Elu">(a, b)
x u2,8 : Gelu(x)
x f2,8 b f1,8 : BiasGelu(x, b)
x f : FastGelu(x)
x u2,8 : QuickGelu(x)
x f2,0 g f0 : .SimplifiedLayerNormalization(x, g)
x f2,0 g f0 : .LayerNormalization(x, g)
x f2,3,8 s f2,1,8 g f8 : SkipLayerNormalization(x, s, g)
x f2,2,3,8 g f8 : SkipSimplifiedLayerNormalization(x, x, g)
i l2,3 w f4,8 g f8 : y, n = EmbedLayerNormalization(i, , w, w, , g, g)
x f2,2,3,8 at l1,3 c f4,4 : RotaryEmbedding(x, at, c, c)
x f2,2,3,8 at l2,3 c f2,4 : RotaryEmbedding(x, at, c, c)
q f2,3,8 m f2,1,1,3 : MultiHeadAttention<num_heads=2>(q, q, q, , , m)
q f1,3,8 k f1,2,3,4 v f1,2,3,2 : MultiHeadAttention<num_heads=2>(q, k, v)
x f3,6 w f6,24 b f24 : Attention<num_heads=2>(x, w, b)
q f1,3,12 n i1=2 t i=3 : GQA<num_heads=2, kv_num_heads=2>(q, q, q, , , n, t)
a s2,4 b u4,3 p f : MatMulIntegerToFloat(a, b, p, p)
a f2,4 b u4,3 p f2 : DynamicQuantizeMatMul(a, b, p)
"""

TYPES = {"f": "float32", "u": "uint8", "s": "int8", "i": "int32", "l": "int64"}


def make_input(spec, random):
    dims, _, given = spec[1:].partition("=")
    shape = [int(d) for d in dims.split(",") if d]
    if spec[0] == "f":
        return np.asarray(random.standard_normal(shape), "float32")
    numbers = np.full(shape, int(given)) if given else random.integers(0, 2, shape)
    return np.asarray(numbers, TYPES[spec[0]])


def make_case(line):
    """The model and its inputs. An operator that starts with a dot is in the standard domain."""
    inputs, node = line.split(" : ")
    words = inputs.split()
    random = np.random.default_rng(0)
    feeds = {n: make_input(spec, random) for n, spec in zip(words[::2], words[1::2], strict=True)}
    outputs, _, call = node.replace("GQA", "y, k1, v1 = GroupQueryAttention").rpartition(" = ")
    call = call.strip()
    call = call[1:] if call.startswith(".") else f"com.microsoft.{call}"
    header = '<ir_version: 8, opset_import: ["" : 14, "com.microsoft" : 1]>'
    model = parse(f"{header} g () => () {{ {outputs or 'y'} = {call} }}")
    for name, array in feeds.items():
        element = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, element, array.shape))
    for name in re.findall(r"\w+", outputs or "y"):
        model.graph.output.add(name=name)
    return model, feeds


def run(model, feeds):
    return open_session(model).run(None, feeds)


def expand(rwc, model, status=0):
    domain = "ms" if model.graph.node[0].domain else "runtime"
    path = rwc.model(model)
    return rwc("apply", "-r", "contrib", "--expand", domain, path, "-o", "out.onnx", status=status)


@pytest.mark.parametrize("line", ACCEPTED.strip().splitlines())
def test_the_kernel_computes_its_means(rwc, line):
    model, feeds = make_case(line)
    expand(rwc, model)
    expanded = onnx.load(rwc.folder / "out.onnx")
    assert model.graph.node[0].op_type not in [node.op_type for node in expanded.graph.node]
    for got, wanted in zip(run(expanded, feeds), run(model, feeds), strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-4, strict=True)


@pytest.mark.parametrize("line", REFUSED.strip().splitlines())
def test_requires_excludes_what_the_kernel_refuses(rwc, line):
    model, feeds = make_case(line)
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        run(model, feeds)
    assert "has no `means` that covers" in expand(rwc, model, status=1).stderr


@pytest.mark.parametrize("results", ["y", "y, _, _"])
def test_a_rule_that_rebuilds_attention_with_a_cache_keeps_the_outputs_that_it_needs(rwc, results):
    source = """<ir_version: 8, opset_import: ["" : 17, "com.microsoft" : 1]>
    g (float[1,2,8] x, float[1,2,3,4] k, float[1,2,3,4] v) => (float[1,2,8] y) {
        q = Identity(x)
        y, pk, pv = com.microsoft.MultiHeadAttention<num_heads=2>(q, x, x, "", "", "", k, v) }"""
    rules = f"""use contrib
        rule again match ms::MultiHeadAttention(Identity(x), *rest, **attrs)
                   let {results} = ms::MultiHeadAttention(x, *rest, **attrs) replace y"""
    [node] = rwc.apply(source, rules=rules, for_ort=True).graph.node
    assert len(node.output) == 3
    without = rwc.apply(source.replace("y, pk, pv =", "y ="), rules=rules, judged=False)
    assert len(without.graph.node) == 2
