"""Any allocation may fail, from compiling to saving. tests/tools/fail_allocations.c tries each."""

import subprocess

import onnx

from model_files import move_out, weights
from support import RWC, assert_equivalent, count_ops, environment, parse

MODEL = """
<ir_version: 8, opset_import: ["" : 18, "local" : 1]>
g (float[N, 16, 2, 2] x, bool flag, int64 trips) => (float[N, 64] y, float[N, 64] z)
<int64 zero = {0}, int64[1] axes = {0}, int64[1] rest = {-1}, float[1] half = {0.5}>
{
  c = Conv(x, w)
  n = BatchNormalization(c, scale, bias, mean, var)
  t = Transpose<perm = [0, 1, 3, 2]>(n)
  u = Transpose<perm = [0, 1, 3, 2]>(t)
  s = Shape(u)
  b = Gather(s, zero)
  bs = Unsqueeze(b, axes)
  target = Concat<axis = 0>(bs, rest)
  flat = Reshape(u, target)
  called = local.Twice(flat)
  y = If(flag) <
    then_branch = yes () => (float[N, 64] a) { r = Relu(called)  a = Relu(r) },
    else_branch = no () => (float[N, 64] a) { h = Mul(half, half)  a = Add(called, h) }>
  z = Loop(trips, "", flat) <
    body = body (int64 i, bool go, float[N, 64] v) => (bool more, float[N, 64] next) {
      more = Identity(go)
      one = Tanh(v)
      two = Tanh(v)
      sum = Add(one, two)
      next = Softsign(sum)
    }>
}
<domain: "local", opset_import: ["" : 18]>
Twice (p) => (q) { m = Neg(p)  k = Neg(m)  q = Add(k, p) }
"""
DOMAIN = """
domain acme = "com.acme" version 1
op acme::Soft(x) requires is_float(x) means x / (Abs(x) + 1)
"""
RULES = """
use "domain.rw"
pattern either(x) = Softsign(x) | x / (Abs(x) + 1)
rule soft for type in float_types match either(x) where dtype(x) == type replace acme::Soft(x)
test "fires" input x: float[2] output Softsign(x) expect acme::Soft(x)
"""


def test_each_allocation_may_fail(rwc):
    model = parse(MODEL)
    # Writing the report allocates in Jansson only for names that need escaping.
    nodes = [*model.graph.node, *model.functions[0].node]
    for index, node in enumerate(nodes):
        node.name = f'"{index}"'
    filters = weights("w", (16, 16, 1, 1))
    move_out(filters, rwc.folder / "w.bin")
    statistics = [weights(name, 16, i) for i, name in enumerate(["scale", "bias", "mean", "var"])]
    model.graph.initializer.extend([filters, *statistics])
    source, target = rwc.model(model), rwc.folder / "out" / "out.onnx"
    target.parent.mkdir()
    rwc.write("pack/domain.rw", DOMAIN)
    pack = rwc.write("pack/rules.rw", RULES).parent

    command = [RWC.parent / "fail_allocations", pack, "acme", source, target]
    result = subprocess.run(command, capture_output=True, text=True, env=environment(), check=False)
    assert result.returncode == 0, result.stderr
    compiling, reporting, *rewriting = map(int, result.stdout.split())
    assert min(compiling, *rewriting) > 100
    assert reporting > len(nodes)

    assert_equivalent(source, target)
    assert (target.parent / "out.onnx.data").exists()
    assert not count_ops(target).keys() & {"BatchNormalization", "Transpose", "Shape", "Softsign"}
    assert count_ops(target)["Tanh"] == count_ops(target)["Relu"] == 1
    assert "Soft" in [function.name for function in onnx.load(target).functions]
