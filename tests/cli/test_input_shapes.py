"""--shape. A freed model is held to the same model written with open sizes, or to the fixed one on
each item of a batch."""

import numpy as np
import onnx
import onnxruntime
import pytest

from support import parse


def run(model, x):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})[0]


def shape(info):
    return [dim.dim_param or dim.dim_value or None for dim in info.type.tensor_type.shape.dim]


def random(*dims):
    return np.random.default_rng(0).normal(size=dims).astype(np.float32)


def ints(name, *items):
    return f"{name} = Constant<value = int64[{len(items)}] {{{', '.join(map(str, items))}}}>()\n"


def floats(name, dims, items):
    return f"{name} = Constant<value = float{list(dims)} {{{', '.join(map(str, items))}}}>()\n"


def graph(dims, result, body):
    return parse(f"g (float{list(dims)} x) => (float{list(result)} y) {{ {body} }}")


def reshaped(rwc, model, wanted, *flags):
    result = rwc.apply(model, "--shape", f"x={wanted}", *flags, rules="", judged=False)
    onnx.checker.check_model(result, full_check=True)
    return result


def refusal(rwc, model, wanted, *flags, status=1):
    path = rwc.model(model)
    return rwc("apply", "--shape", f"x={wanted}", *flags, path, "--dry-run", status=status).stderr


def batched(b):
    """Name: the input's other axes, the result's, and a body that is fixed at a batch of `b`."""
    return {
        "flatten": ([2, 3], [6], ints("s", b, 6) + "y = Reshape(x, s)"),
        "open": ([2, 3], [6], ints("s", b, -1) + "y = Reshape(x, s)"),
        "allowzero": ([2, 3], [6], ints("s", b, -1) + "y = Reshape<allowzero = 1>(x, s)"),
        "same_sizes": ([b, b], [b * b], ints("s", b, b * b) + "y = Reshape(x, s)"),
        "rows": (
            [5, 4],
            [5, 2],
            ints("s", b * 5, 4)
            + ints("t", b, 5, 2)
            + floats("w", [4, 2], range(8))
            + "r = Reshape(x, s) p = Gemm(r, w) y = Reshape(p, t)",
        ),
        "heads": (
            [5, 6],
            [5, 6],
            ints("s", 5, b * 2, 3)
            + ints("t", 5, b, 6)
            + """a = Transpose<perm = [1, 0, 2]>(x) h = Reshape(a, s)
                 q = Transpose<perm = [1, 0, 2]>(h) k = Transpose<perm = [1, 2, 0]>(h)
                 scores = MatMul(q, k) p = Softmax(scores) o = MatMul(p, q)
                 u = Transpose<perm = [1, 0, 2]>(o) v = Reshape(u, t)
                 y = Transpose<perm = [1, 0, 2]>(v)""",
        ),
        "token": (
            [2, 3],
            [3, 3],
            floats("c", [b, 1, 3], [1, 2, 3] * b) + "y = Concat<axis = 1>(c, x)",
        ),
        "expanded_token": (
            [2, 3],
            [3, 3],
            floats("c", [1, 1, 3], [1, 2, 3])
            + ints("s", b, 1, 3)
            + "e = Expand(c, s) y = Concat<axis = 1>(e, x)",
        ),
        "expand": ([1, 3], [4, 3], ints("s", b, 4, 3) + "y = Expand(x, s)"),
        "bias": ([3], [3], floats("c", [b, 3], [1, 2, 3] * b) + "y = Add(x, c)"),
        "resize": ([1, 2, 2], [1, 4, 4], ints("s", b, 1, 4, 4) + 'y = Resize(x, "", "", s)'),
        "state": (
            [5, 2],
            [1, 2],
            floats("w", [1, 2, 2], [0.1, 0.2, 0.3, 0.4])
            + floats("h", [1, b, 2], [0.5, -0.5] * b)
            + """a = Transpose<perm = [1, 0, 2]>(x)
                 all, last = RNN<hidden_size = 2>(a, w, w, "", "", h)
                 y = Transpose<perm = [1, 0, 2]>(last)""",
        ),
        "branch": (
            [2, 3],
            [6],
            ints("s", b, 6)
            + f"""flag = Constant<value = bool {{1}}>()
                  y = If(flag) <then_branch = t () => (float[{b}, 6] r) {{ r = Reshape(x, s) }},
                                else_branch = e () => (float[{b}, 6] f) {{ f = Flatten(x) }}>""",
        ),
    }


@pytest.mark.parametrize("wanted", ["N", "?", "12"])
@pytest.mark.parametrize("batch", [1, 4])
@pytest.mark.parametrize("name", batched(1))
def test_a_batch_is_freed(rwc, name, batch, wanted):
    dims, result, body = batched(batch)[name]
    fixed = onnx.shape_inference.infer_shapes(graph([batch, *dims], [batch, *result], body))
    freed = reshaped(rwc, fixed, ",".join(map(str, [wanted, *dims])))
    axis = {"N": "N", "?": None, "12": 12}[wanted]
    assert shape(freed.graph.input[0]) == [axis, *dims]
    assert shape(freed.graph.output[0]) == [axis, *result]
    x = random(12, *dims)
    expected = np.concatenate([run(fixed, part) for part in np.split(x, 12 // batch)])
    np.testing.assert_allclose(run(freed, x), expected, rtol=1e-5, atol=1e-6)


def test_height_and_width_are_followed_through_a_merge(rwc):
    def model(h, w):
        return graph(
            [1, 2, h, w],
            [1, 2, h // 2, w // 2],
            ints("s", 1, 2, h * w // 4)
            + ints("t", 1, 2, h // 2, w // 2)
            + """p = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(x)
                 r = Reshape(p, s) e = Softmax(r) y = Reshape(e, t)""",
        )

    x = random(1, 2, 6, 10)
    for wanted in ("1,2,H,W", "1,2,6,10", "N,2,?,?"):
        freed = reshaped(rwc, model(8, 8), wanted, "--check", "--quick")
        np.testing.assert_allclose(run(freed, x), run(model(6, 10), x), rtol=1e-5)


def test_a_shared_target_is_freed_only_where_it_is_that_axis(rwc):
    body = ints("s", 2, 3) + floats("c", [6], range(6))
    body += "r = Reshape(x, s) k = Reshape(c, s) y = Gemm<transB = 1>(r, k)"
    x = random(5, 3, 1)
    got = run(reshaped(rwc, graph([2, 3, 1], [2, 2], body), "N,3,1"), x)
    np.testing.assert_allclose(got, x[..., 0] @ np.arange(6).reshape(2, 3).T, rtol=1e-5)


def test_offsets_from_either_end_stay(rwc):
    body = ints("a", 1) + ints("b", -1) + "y = Slice(x, a, b)"
    x = random(20)
    assert run(reshaped(rwc, graph([8], [6], body), "N"), x).tolist() == x[1:-1].tolist()


SLICE = ints("zero", 0) + ints("end", 8)


@pytest.mark.parametrize(
    ("dims", "result", "wanted", "body"),
    [
        ([2, 6], [3, 4], "N,6", ints("s", 3, 4) + "[it] y = Reshape(x, s)"),
        ([8], [2, 4], "N", ints("s", 2, 4) + "[it] y = Reshape(x, s)"),
        ([1, 6], [2, 3], "N,6", ints("s", 2, 3) + "[it] y = Reshape(x, s)"),
        ([1, 6], [1, 1, 6], "N,6", ints("s", 1, 1, 6) + "[it] y = Reshape(x, s)"),
        (
            [1, 2, 3],
            [1, 2, 3],
            "N,2,3",
            ints("s", 2, 3)
            + ints("t", 1, 2, 3)
            + "[it] r = Reshape(x, s) e = Softmax<axis = 0>(r) y = Reshape(e, t)",
        ),
        (
            [1, 3],
            [2, 1, 3],
            "N,3",
            ints("s", 2, 1, 3) + "c = Concat<axis = 0>(x, x) [it] y = Reshape(c, s)",
        ),
        ([2, 2], [2, 2], "N,2", floats("c", [2, 2], range(4)) + "[it] y = Add(x, c)"),
        ([1, 2], [1, 2], "1,N", floats("c", [2, 2], range(4)) + "[it] y = MatMul(x, c)"),
        ([1, 2], [1, 2], "1,3", floats("c", [2, 2], range(4)) + "[it] y = MatMul(x, c)"),
        (
            [5, 1, 2],
            [1, 2],
            "5,N,2",
            floats("h", [1, 2], [0, 0])
            + """[it] y = Scan<num_scan_inputs = 1, body = b (float[1, 2] s, float[1, 2] e) =>
                 (float[1, 2] t) { t = Add(s, e) }>(h, x)""",
        ),
        ([1, 3], [3], "N,3", ints("a", 0) + "[it] y = Squeeze(x, a)"),
        ([2, 1], [2], "1,1", "[it] y = Squeeze(x)"),
        ([8], [8], "N", SLICE + "[it] y = Slice(x, zero, end)"),
        ([8], [1], "N", ints("last", 7) + "[it] y = Gather(x, last)"),
        ([8], [8], "N", SLICE + "[it] y, i = TopK(x, end)"),
        ([8], [3], "N", ints("s", 3, 5) + "[it] y, rest = Split(x, s)"),
        ([8], [1], "N", floats("n", [1], [8]) + "s = ReduceSum(x) [it] y = Div(s, n)"),
        ([1, 1, 4], [1, 1, 1], "1,1,W", "[it] y = AveragePool<kernel_shape = [4]>(x)"),
        ([1, 1, 4], [1, 1, 8], "1,1,W", ints("s", 1, 1, 8) + '[it] y = Resize(x, "", "", s)'),
        ([8], [8], "N", SLICE + "m = ReduceMax(x) [it] y = Expand(m, end)"),
    ],
)
def test_what_is_not_provable_names_the_node(rwc, dims, result, wanted, body):
    assert 'node "it"' in refusal(rwc, graph(dims, result, body), wanted)


@pytest.mark.parametrize(
    "body",
    [
        # The batch's own index was folded to a zero, and only the length is still computed.
        ints("one", 1)
        + """s = Shape(x) length = Gather(s, one) pair = Constant<value = int64[2] {0, 0}>()
             sizes = Concat<axis = 0>(one, length, one) indices = Expand(pair, sizes)
             [it] y = GatherND(x, indices)""",
        # A simplifier has spelled each 1 as the batch.
        ints("picks", 0, 0, 1)
        + "s = Shape(x) sizes = Gather(s, picks) [it] e = Expand(x, sizes) y = Reshape(e, s)",
    ],
)
def test_a_batch_of_one_beside_an_open_length(rwc, body):
    model = f"g (float[1, L] x) => (float[1, L] y) {{ {body} }}"
    assert 'node "it"' in refusal(rwc, model, "N,L")


def test_a_function_is_freed_once_inlined(rwc):
    model = f"""<ir_version: 8, opset_import: ["" : 18, "local" : 1]>
        g (float[1, 2, 3] x) => (float[1, 6] y) {{ y = local.Flat(x) }}
        <domain: "local", opset_import: ["" : 18]>
        Flat (a) => (b) {{ {ints("s", 1, 6)} b = Reshape(a, s) }}"""
    assert "--inline-functions" in refusal(rwc, model, "N,2,3")
    freed = reshaped(rwc, model, "N,2,3", "--inline-functions", "--check", "--quick")
    assert run(freed, random(5, 2, 3)).shape == (5, 6)


def test_an_overridable_target_is_freed_once_frozen(rwc):
    model = """g (float[1, 2, 3] x, int64[2] s) => (float[1, 6] y) <int64[2] s = {1, 6}> {
        y = Reshape(x, s)
    }"""
    assert "--freeze-initializers" in refusal(rwc, model, "N,2,3")
    freed = reshaped(rwc, model, "N,2,3", "--freeze-initializers")
    assert run(freed, random(5, 2, 3)).shape == (5, 6)


def test_a_node_that_is_cut_away_does_not_refuse(rwc):
    model = graph([8], [2, 4], ints("s", 2, 4) + "a = Relu(x) y = Reshape(a, s)")
    for wanted, axis in [("N", "N"), ("5", 5)]:
        cut = reshaped(rwc, model, wanted, "--to", "a", "--check", "--quick")
        assert [(info.name, shape(info)) for info in cut.graph.output] == [("a", [axis])]


def test_a_kept_node_is_not_edited(rwc):
    model = graph([1, 2, 3], [1, 6], ints("s", 1, 6) + "[it] y = Reshape(x, s)")
    assert "--keep" in refusal(rwc, model, "N,2,3", "--keep", "it")


def test_an_axis_that_is_open_only_in_name_is_not_fixed_wrongly(rwc):
    model = f"g (float[N, 2, 3] x) => (float[N, 6] y) {{ {ints('s', 1, 6)} y = Reshape(x, s) }}"
    assert "Reshape" in refusal(rwc, model, "5,2,3")


def test_another_input_with_the_axis_is_named(rwc):
    model = "g (float[2, 3] x, float[2, 3] mask) => (float[2, 3] y) { y = Mul(x, mask) }"
    assert '"mask"' in refusal(rwc, model, "N,3")
    both = rwc.apply(model, "--shape", "*=N,3", judged=False)
    assert [shape(info) for info in (*both.graph.input, *both.graph.output)] == [["N", 3]] * 3


def test_an_unnamed_axis_is_fixed_and_dim_follows(rwc):
    model = "g (float[?, ?] x) => (float[?, ?] y) { y = Relu(x) }"
    fixed = reshaped(rwc, model, "2,W", "--dim", "W=3", "--check", "--quick")
    assert shape(fixed.graph.input[0]) == shape(fixed.graph.output[0]) == [2, 3]


def test_stored_shapes_go_past_an_unknown_operator(rwc):
    model = """<ir_version: 8, opset_import: ["" : 18, "com.acme" : 1]>
        g (float[1, 4] x) => (float[1, 4] y) <float[1, 4] a> { a = com.acme.Op(x) y = Relu(a) }"""
    freed = reshaped(rwc, model, "N,4")
    assert [shape(info) for info in (*freed.graph.value_info, *freed.graph.output)] == [
        [None, None]
    ] * 2


@pytest.mark.parametrize(
    ("wanted", "message"),
    [("1", "needs 2 axes"), ("1,-1", "whole number"), ("1,", "whole number"), ("[1,2]", "name")],
)
def test_a_malformed_shape_is_wrong_usage(rwc, wanted, message):
    assert message in refusal(rwc, graph([1, 2], [1, 2], "y = Relu(x)"), wanted, status=2)
