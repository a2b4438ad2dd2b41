"""A large computed weight is kept as a recipe, and produced while the file is written."""

import os
import subprocess

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from support import RWC, count_ops, environment, is_sanitized, parse

FOLD = "builtin fold_constants\nbuiltin remove_unused\n"
SCALE = """rule scale rounds
  match   MatMul(x, const w) * const k
  replace MatMul(x, w * k)
"""
CHAINS = int(os.environ.get("RWC_RANDOM_GRAPHS", 24))
MOST_ELEMENTS = 3_000_000


class Chains:
    """Random computations on constants, as nodes and in NumPy."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.nodes, self.initializers, self.arrays = [], [], {}

    def constant(self, array):
        name = f"c{len(self.arrays)}"
        self.arrays[name] = array = np.asarray(array)
        self.initializers.append(numpy_helper.from_array(array, name))
        return name

    def weight(self, shape, dtype=np.float32):
        return self.constant((self.rng.random(shape, np.float32) + 0.5).astype(dtype))

    def add(self, op, inputs, result, **attrs):
        name = f"v{len(self.arrays)}"
        self.arrays[name] = result
        self.nodes.append(helper.make_node(op, inputs, [name], **attrs))
        return name

    def alike(self, a):
        """Any earlier tensor of its type and shape, so that recipes come to share operands."""
        names = [n for n, b in self.arrays.items() if (b.shape, b.dtype) == (a.shape, a.dtype)]
        return str(self.rng.choice(names))

    def transpose(self, x, a):
        perm = self.rng.permutation(a.ndim)
        return self.add("Transpose", [x], a.transpose(perm), perm=perm.tolist())

    def reshape(self, x, a):
        shape = [a.size] if self.rng.random() < 0.2 else self.rng.permutation(a.shape)
        return self.add("Reshape", [x, self.constant(shape)], a.reshape(shape))

    def slice(self, x, a):
        axis, step = self.rng.integers(a.ndim), self.rng.choice([1, 1, 2, 7, -1, -3])
        start = self.rng.integers(a.shape[axis] // 3 + 1)
        start, end = (start, 2**40) if step > 0 else (-1 - start, -(2**40))
        lists = [self.constant([number]) for number in (start, end, axis, step)]
        return self.add("Slice", [x, *lists], a[(slice(None),) * axis + (slice(start, end, step),)])

    def concat(self, x, a):
        axis = int(self.rng.integers(a.ndim))
        thin = [self.rng.integers(3) if i == axis else size for i, size in enumerate(a.shape)]
        parts = self.rng.permutation([x, self.alike(a), self.weight(thin, a.dtype)]).tolist()
        joined = np.concatenate([self.arrays[part] for part in parts], axis)
        return self.add("Concat", parts, joined, axis=axis)

    def expand(self, x, a):
        shape = [2, *a.shape]
        return self.add("Expand", [x, self.constant(shape)], np.broadcast_to(a, shape))

    def cast(self, x, a):
        dtype = np.dtype(np.float16 if a.dtype == np.float32 else np.float32)
        return self.add("Cast", [x], a.astype(dtype), to=helper.np_dtype_to_tensor_dtype(dtype))

    def negate(self, x, a):
        """It has no recipe, so it needs its operand whole."""
        return self.add("Neg", [x], -a)

    def arithmetic(self, x, a):
        ops = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide}
        op = str(self.rng.choice(list(ops)))
        shape = [size if self.rng.random() < 0.4 else 1 for size in a.shape]
        is_full = op != "Div" and self.rng.random() < 0.4
        inputs = [x, self.alike(a) if is_full else self.weight(shape, a.dtype)]
        inputs = inputs[:: 1 if op == "Div" else self.rng.choice([1, -1])]
        return self.add(op, inputs, ops[op](*(self.arrays[name] for name in inputs)))

    def chain(self):
        rank = self.rng.integers(1, 5)
        count = self.rng.choice([5_000, 70_000, 400_000, 1_200_000])
        x = self.weight(np.ceil(count ** self.rng.dirichlet([3] * rank)).astype(int))
        steps = [self.transpose, self.arithmetic, self.slice, self.cast] * 2
        steps += [self.reshape, self.concat, self.expand, self.negate]
        for _ in range(self.rng.integers(1, 9)):
            step, a = self.rng.choice(steps), self.arrays[x]
            if a.size < MOST_ELEMENTS // 2 or step not in (self.concat, self.expand):
                x = step(x, a)
        return x

    def model(self, results):
        reader = helper.make_node("Read", results, ["y"], domain="test")
        output = helper.make_tensor_value_info("y", TensorProto.FLOAT, [1])
        graph = helper.make_graph([*self.nodes, reader], "g", [], [output], self.initializers)
        imports = [helper.make_opsetid("", 18), helper.make_opsetid("test", 1)]
        return helper.make_model(graph, opset_imports=imports, ir_version=8)


def weights_read(model):
    """In the order of the nodes that read them."""
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    return [stored[name] for node in model.graph.node for name in node.input if name in stored]


@pytest.mark.parametrize("seed", range(CHAINS))
def test_random_chains_give_numpys_bits(rwc, seed):
    chains = Chains(seed)
    results = [chains.chain() for _ in range(3)]
    source = rwc.folder / "in.onnx"
    onnx.save(chains.model(results), source, save_as_external_data=seed % 2 == 1)
    result = rwc.apply(source, "--fold-limit", 2**32, rules=FOLD, judged=False)
    assert count_ops(result).total() == 1
    for written, name in zip(weights_read(result), results, strict=True):
        np.testing.assert_array_equal(written, chains.arrays[name], strict=True)


@pytest.mark.parametrize("parts", [2, 256])
@pytest.mark.parametrize("between", [Chains.reshape, Chains.cast, lambda _, x, a: x])
def test_the_parts_of_a_transposed_weight_do_not_each_transpose_it(rwc, parts, between):
    """That would take longer than the cap on the processor's time allows."""
    chains = Chains(1)
    w = chains.weight([4096, 4096])
    x = chains.add("Transpose", [w], chains.arrays[w].T)
    x = between(chains, x, chains.arrays[x])
    names = [f"part{i}" for i in range(parts)]
    chains.nodes.append(helper.make_node("Split", [x], names, num_outputs=parts))
    expected = np.concatenate(np.split(chains.arrays[x], parts)[::-1], -1)
    last = chains.add("Concat", names[::-1], expected, axis=-1)
    rules = rwc.write("fold.rw", FOLD)
    rwc("apply", "-r", rules, rwc.model(chains.model([last])), "-o", "out.onnx", capped=True)
    np.testing.assert_array_equal(weights_read(onnx.load(rwc.folder / "out.onnx"))[0], expected)


def test_a_rule_that_keeps_doubling_a_weight_meets_the_limit_on_memory(rwc):
    rule = "rule grow lossy match test::Read(const w) replace test::Read(Concat(w, w, axis=0))"
    pack = rwc.write("grow.rw", f'domain test = "test" version 1\nop test::Read(x)\n{rule}')
    chains = Chains(0)
    model = rwc.model(chains.model([chains.weight([65536])]))
    result = rwc("apply", "-r", pack, model, "--dry-run", status=1, capped=True)
    assert "rule 'grow' needs more than" in result.stderr


def scaled_model(weights, factor):
    """A product with each weight, times a factor."""
    dtype = "float16" if weights[0].dtype == np.float16 else "float"
    outputs = ", ".join(f"{dtype}[1,?] y{i}" for i in range(len(weights)))
    body = " ".join(f"p{i} = MatMul(x, w{i}) y{i} = Mul(p{i}, k)" for i in range(len(weights)))
    model = parse(f"g ({dtype}[1,{len(weights[0])}] x) => ({outputs}) {{ {body} }}")
    arrays = {f"w{i}": w for i, w in enumerate(weights)} | {"k": np.array(factor, weights[0].dtype)}
    model.graph.initializer.extend(numpy_helper.from_array(a, n) for n, a in arrays.items())
    return model


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("place", [0, 63, 64, 32768, -2, -1])
def test_one_element_that_would_overflow_is_found(rwc, dtype, place):
    """The file is mapped, and has enough weights for a second thread to search some."""
    weights = [np.full((1025, 1027), i + 1, dtype) for i in range(6)]
    for doomed in (0, 4):
        weights[doomed].flat[place] = -np.finfo(dtype).max * 0.75
    result = rwc.apply(scaled_model(weights, 2), rules=SCALE, judged=False)
    assert [node.output[0] for node in result.graph.node if node.op_type == "Mul"] == ["y0", "y4"]


def test_a_bound_that_is_too_high_does_not_stop_a_rule(rwc):
    """The largest weight and the largest factor never meet."""
    weight = np.ones((128, 128), np.float32)
    weight[:, 0] = 1e30
    result = rwc.apply(scaled_model([weight], [1] + [1e30] * 127), rules=SCALE, judged=False)
    assert count_ops(result) == {"MatMul": 1}
    assert np.all(numpy_helper.to_array(result.graph.initializer[0]) == np.float32(1e30))


def test_computed_weights_merge_only_if_all_their_bits_are_equal(rwc):
    weights = [np.arange(300 * 300, dtype=np.float32).reshape(300, 300) for _ in range(3)]
    weights[1][-1, -1] = 0
    rules = SCALE + "builtin merge_duplicates\nbuiltin remove_unused\n"
    result = rwc.apply(scaled_model(weights, 0.5), rules=rules)
    assert len(result.graph.initializer) == 2


def test_a_model_is_rewritten_in_place_from_its_own_weights(rwc):
    weights = [np.random.default_rng(i).random((1024, 1024), np.float32) for i in range(3)]
    path = rwc.folder / "model.onnx"
    onnx.save(scaled_model(weights, 3), path, save_as_external_data=True, location="weights")
    rwc("apply", "-r", rwc.write("scale.rw", SCALE), path, "-o", path)
    np.testing.assert_array_equal(weights_read(onnx.load(path)), np.multiply(weights, 3))


@pytest.mark.skipif(is_sanitized(), reason="a sanitizer keeps what is freed")
@pytest.mark.parametrize("pack", ["default", "fp16"])
@pytest.mark.parametrize("external", [False, True])
def test_changing_every_weight_takes_less_memory_than_one_weight(rwc, pack, external):
    """Each is 64 MB, and the first is transposed too."""
    model = scaled_model([np.full((4096, 4096), i + 1, np.float32) for i in range(2)], 1.5)
    model.graph.initializer[0].name = "stored"
    model.graph.node.insert(0, helper.make_node("Transpose", ["stored"], ["w0"]))
    onnx.save(model, rwc.folder / "in.onnx", save_as_external_data=external)
    flags = ["-q", "-r", "default", "--then", "-r", pack, "in.onnx", "-o", "out.onnx"]
    run = subprocess.run(
        ["time", "--format=%M", RWC, "apply", *flags],
        cwd=rwc.folder,
        env=environment(),
        capture_output=True,
        check=True,
    )
    assert not {"Mul", "Transpose"} & set(count_ops(rwc.folder / "out.onnx"))
    assert int(run.stderr.split()[-1]) < 64 * 1024
