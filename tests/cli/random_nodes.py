"""Random nodes on small constants, for every operator that the evaluator knows."""

from typing import NamedTuple

import ml_dtypes
import numpy as np
import onnx

OPSET = 24
FLOATS = [np.float32, np.float32, np.float64, np.float16]
SIGNED = [np.int8, np.int16, np.int32, np.int64]
INTEGERS = [*SIGNED, np.uint8, np.uint16, np.uint32, np.uint64]
NUMBERS = FLOATS + INTEGERS
FLOAT8 = [
    ml_dtypes.float8_e4m3fn,
    ml_dtypes.float8_e4m3fnuz,
    ml_dtypes.float8_e5m2,
    ml_dtypes.float8_e5m2fnuz,
]
PACKED = [ml_dtypes.int4, ml_dtypes.uint4]
NARROW = [ml_dtypes.bfloat16, ml_dtypes.float8_e8m0fnu, *FLOAT8, *PACKED]
EXTREMES = [0, 1, -1, 2**31 - 1, -(2**31), 2**32, 2**53 + 1, 2**62, 2**63 - 1, -(2**63)]


class Spec(NamedTuple):
    """A node, with arrays for inputs. An input or attribute that is None is left out."""

    op: str
    inputs: list
    attrs: dict
    output_count: int = 1


def ints(values):
    return np.array(values, np.int64)


def code(dtype):
    return onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def edge_values(dtype):
    if dtype in INTEGERS:
        info = np.iinfo(dtype)
        return np.array([0, 1, info.min, info.max, info.max - 1, info.max // 2 + 1], dtype)
    info = ml_dtypes.finfo(dtype)
    special = [np.nan, np.inf, -np.inf, 0.0, -0.0, -0.0, 0.5, -0.5, 1, -1, 1.5, 2.5, 100, -100]
    return np.array([*special, info.max, info.min, info.smallest_subnormal]).astype(dtype)


class Maker:
    """Each `make_` method returns a Spec for the operator that it is given."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.edgy = False

    def node(self, op):
        self.edgy = self.chance(0.4)
        with np.errstate(all="ignore"):
            return getattr(self, "make_" + FAMILY_OF[op])(op)

    def between(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def several(self, count, low, high):
        return [self.between(low, high) for _ in range(count)]

    def chance(self, probability=0.5):
        return self.rng.random() < probability

    def pick(self, *choices):
        return choices[self.between(0, len(choices) - 1)]

    def maybe(self, value):
        return self.pick(value, None)

    def flags(self, *names):
        return {name: self.pick(0, 1, None) for name in names}

    def shape(self, low=0, high=4):
        dims = self.several(self.between(low, high), 1, 4)
        if dims and self.chance(0.08):
            dims[self.between(0, len(dims) - 1)] = self.pick(0, 19)
        return dims

    def narrower(self, shape):
        return [self.pick(dim, dim, 1) for dim in shape[self.between(0, len(shape)) :]]

    def axis(self, rank):
        return self.between(-rank, rank - 1)

    def axes(self, rank, least=0):
        chosen = self.rng.permutation(rank)[: self.between(least, rank)]
        return [int(axis) - self.pick(0, rank) for axis in chosen]

    def array(self, dtype, shape):
        if dtype is np.bool_:
            return np.asarray(self.rng.random(shape) < 0.5)
        if dtype in PACKED:
            return self.rng.integers(-8, 8, shape).astype(dtype)
        if dtype in INTEGERS:
            array = self.rng.integers(-6 if dtype in SIGNED else 0, 7, shape).astype(dtype)
        else:
            array = (self.rng.integers(-24, 25, shape) / self.pick(1, 8, 7)).astype(dtype)
        if self.edgy:
            edges = self.rng.choice(edge_values(dtype), shape)
            array = np.where(self.rng.random(shape) < 0.25, edges, array)
        return np.asarray(array, dtype)

    def typed(self, op, shape, index=0):
        """An array of a common type that the operator takes as that input."""
        schema = onnx.defs.get_schema(op, OPSET)
        allowed = schema.inputs[index].types
        types = [
            dtype
            for dtype in [*NUMBERS, np.bool_]
            if f"tensor({onnx.TensorProto.DataType.Name(code(dtype)).lower()})" in allowed
        ]
        return self.array(self.pick(*types), shape)

    def like(self, array, shape):
        return self.array(array.dtype.type, shape)

    def make_unary(self, op):
        known = onnx.defs.get_schema(op, OPSET).attributes
        attrs = {name: self.pick(0.25, 1.5, -2.0, None) for name in ("alpha", "beta", "gamma")}
        attrs |= {"lambd": self.maybe(1.0), "bias": self.maybe(0.5)}
        attrs |= {"approximate": self.maybe("tanh")}
        attrs |= self.flags("detect_negative", "detect_positive")
        attrs |= {name: self.maybe(self.between(-5, 5)) for name in ("start", "end")}
        return Spec(op, [self.typed(op, self.shape())], {n: attrs[n] for n in known})

    def make_binary(self, op):
        shape = self.shape()
        a = self.typed(op, shape if op == "PRelu" else self.narrower(shape))
        b = self.like(a, self.narrower(shape))
        if op == "Pow":
            b = self.array(self.pick(np.float32, np.float64, np.int32, np.int64), b.shape)
        attrs = {
            "Mod": {"fmod": self.pick(0, 1) if a.dtype.kind != "f" else 1},
            "BitShift": {"direction": self.pick("LEFT", "RIGHT")},
        }
        return Spec(op, [a, b], attrs.get(op, {}))

    def make_variadic(self, op):
        shape = self.shape()
        first = self.typed(op, self.narrower(shape))
        rest = [self.like(first, self.narrower(shape)) for _ in range(self.between(0, 2))]
        return Spec(op, [first, *rest], {})

    def make_where(self, op):
        shape = self.shape()
        x = self.typed(op, self.narrower(shape), 1)
        return Spec(
            op,
            [self.array(np.bool_, self.narrower(shape)), x, self.like(x, self.narrower(shape))],
            {},
        )

    def make_clip(self, op):
        x = self.typed(op, self.shape())
        return Spec(op, [x, self.maybe(self.like(x, [])), self.maybe(self.like(x, []))], {})

    def make_cast(self, op):
        source, target = (self.pick(*NUMBERS, *NARROW, np.bool_) for _ in range(2))
        x = self.array(source, self.shape(0, 2))
        attrs = self.flags("saturate") if target in FLOAT8 else {}
        if target is ml_dtypes.float8_e8m0fnu:
            attrs["round_mode"] = self.pick("up", "down", "nearest")
        if op == "CastLike":
            return Spec(op, [x, self.array(target, [1])], attrs)
        return Spec(op, [x], {"to": code(target), **attrs})

    def make_reshape(self, op):
        x = self.typed(op, self.shape())
        dims = [self.pick(dim, dim, dim, 0, -1) for dim in self.rng.permutation(x.shape)]
        return Spec(op, [x, ints(dims)], self.flags("allowzero"))

    def make_squeeze(self, op):
        x = self.typed(op, self.narrower(self.shape()))
        if op == "Unsqueeze":
            count = self.between(1, 2)
            return Spec(op, [x, ints(self.axes(x.ndim + count, count)[:count])], {})
        axes = [axis for axis in self.axes(x.ndim) if x.shape[axis] == 1]
        return Spec(op, [x, self.maybe(ints(axes))], {})

    def make_along_axis(self, op):
        x = self.typed(op, self.shape(1))
        flags = self.flags("keepdims", "select_last_index") if op.startswith("Arg") else {}
        order = {"p": self.pick(1, 2)} if op == "LpNormalization" else {}
        return Spec(op, [x], {"axis": self.axis(x.ndim), **flags, **order})

    def make_transpose(self, op):
        x = self.typed(op, self.pick(self.shape(1), self.shape(1), [35, 2, 40]))
        if self.chance(0.2):
            x = self.array(ml_dtypes.int4, x.shape)
        return Spec(op, [x], {"perm": self.maybe(self.rng.permutation(x.ndim).tolist())})

    def make_blocks(self, op):
        size = self.between(1, 3)
        n, c, h, w = self.several(4, 1, 2)
        if op == "SpaceToDepth":
            return Spec(op, [self.typed(op, [n, c, h * size, w * size])], {"blocksize": size})
        attrs = {"blocksize": size, "mode": self.pick("DCR", "CRD")}
        return Spec(op, [self.typed(op, [n, c * size * size, h, w])], attrs)

    def make_repeat(self, op):
        shape = self.shape()
        x = self.typed(op, self.narrower(shape))
        counts = self.narrower(shape) if op == "Expand" else self.several(x.ndim, 0, 3)
        return Spec(op, [x, ints(counts)], {})

    def make_slice(self, op):
        x = self.typed(op, self.shape(1))
        axes = self.axes(x.ndim, 1)
        starts, ends = (
            ints([self.pick(*EXTREMES) if self.chance(0.3) else self.between(-6, 6) for _ in axes])
            for _ in range(2)
        )
        steps = ints([self.pick(1, 2, 3, -1, -2, 100, -100) for _ in axes])
        return Spec(op, [x, starts, ends, self.maybe(ints(axes)), self.maybe(steps)], {})

    def make_split(self, op):
        x = self.typed(op, self.shape(1))
        axis, count = self.axis(x.ndim), self.between(1, 3)
        if self.chance():
            return Spec(op, [x], {"axis": axis, "num_outputs": count}, count)
        cuts = sorted(self.several(count - 1, 0, x.shape[axis]))
        return Spec(op, [x, ints(np.diff([0, *cuts, x.shape[axis]]))], {"axis": axis}, count)

    def make_concat(self, op):
        shape = self.shape(1)
        axis = self.axis(len(shape))
        parts = [self.typed(op, shape)]
        for size in self.several(self.between(0, 2), 0, 3):
            shape[axis] = size
            parts.append(self.like(parts[0], shape))
        return Spec(op, parts, {"axis": axis})

    def make_pad(self, op):
        x = self.typed(op, self.shape(1, 3))
        axes = self.maybe(self.axes(x.ndim, 1))
        count = len(axes) if axes else x.ndim
        if op == "CenterCropPad":
            return Spec(op, [x, ints(self.several(count, 1, 6))], {"axes": axes})
        pads = ints(self.several(2 * count, self.pick(0, -2), self.pick(1, 6)))
        inputs = [x, pads, self.maybe(self.like(x, [])), axes and ints(axes)]
        return Spec(op, inputs, {"mode": self.pick("constant", "edge", "reflect", "wrap")})

    def make_diagonal(self, op):
        k = self.between(-5, 5)
        if op == "EyeLike":
            attrs = {"k": k, "dtype": self.maybe(code(self.pick(*NUMBERS)))}
            return Spec(op, [self.typed(op, self.shape(2, 2))], attrs)
        return Spec(op, [self.typed(op, self.shape(2)), self.maybe(ints(k))], self.flags("upper"))

    def indices(self, size, shape):
        return self.rng.integers(-size, max(size, 1), shape)

    def make_gather(self, op):
        x = self.typed(op, self.shape(1))
        axis = self.axis(x.ndim)
        if op == "Compress":
            condition = self.array(np.bool_, [self.between(0, x.shape[axis])])
            return Spec(op, [x, condition], {"axis": self.maybe(axis)})
        indices = self.indices(x.shape[axis], self.shape(0, 2))
        return Spec(op, [x, indices.astype(self.pick(np.int32, np.int64))], {"axis": axis})

    def reduction(self):
        return self.pick("none", "add", "mul", "max", "min")

    def make_elements(self, op):
        x = self.typed(op, self.shape(1, 3))
        axis = self.axis(x.ndim)
        indices = self.indices(x.shape[axis], [self.between(min(d, 1), d) for d in x.shape])
        if op == "GatherElements":
            return Spec(op, [x, indices], {"axis": axis})
        attrs = {"axis": axis, "reduction": self.reduction()}
        return Spec(op, [x, indices, self.like(x, indices.shape)], attrs)

    def make_tuples(self, op):
        x = self.typed(op, self.shape(1))
        batch = self.between(0, x.ndim - 1) if op == "GatherND" else 0
        end = self.between(batch + 1, x.ndim)
        outer = [*x.shape[:batch], *self.shape(0, 2)]
        indices = np.stack([self.indices(size, outer) for size in x.shape[batch:end]], -1)
        if op == "GatherND":
            return Spec(op, [x, indices], {"batch_dims": batch})
        updates = self.like(x, [*outer, *x.shape[end:]])
        return Spec(op, [x, indices, updates], {"reduction": self.reduction()})

    def make_reverse(self, op):
        x = self.typed(op, self.shape(2))
        batch = self.pick(0, 1)
        lengths = ints(self.several(x.shape[batch], 0, x.shape[1 - batch]))
        return Spec(op, [x, lengths], {"batch_axis": batch, "time_axis": 1 - batch})

    def make_range(self, op):
        start = self.typed(op, [])
        return Spec(op, [start, self.like(start, []), self.like(start, [])], {})

    def make_fill(self, op):
        value = onnx.numpy_helper.from_array(self.array(self.pick(*NUMBERS, np.bool_), [1]))
        return Spec(op, [ints(self.shape())], {"value": self.maybe(value)})

    def make_one_hot(self, op):
        indices = self.array(self.pick(np.int64, np.float32), self.shape(0, 2))
        values = self.array(self.pick(np.int64, np.float32), [2])
        inputs = [indices, ints(self.between(1, 5)), values]
        return Spec(op, inputs, {"axis": self.axis(indices.ndim + 1)})

    def make_window(self, op):
        return Spec(op, [ints(self.between(0, 12))], self.flags("periodic"))

    def make_reduce(self, op):
        x = self.typed(op, self.shape())
        attrs = self.flags("keepdims", "noop_with_empty_axes")
        return Spec(op, [x, self.maybe(ints(self.axes(x.ndim)))], attrs)

    def make_cumulative(self, op):
        x = self.typed(op, self.shape(1))
        return Spec(op, [x, ints(self.axis(x.ndim))], self.flags("exclusive", "reverse"))

    def make_top(self, op):
        x = self.typed(op, self.shape(1))
        axis = self.axis(x.ndim)
        attrs = {"axis": axis, **self.flags("largest", "sorted")}
        return Spec(op, [x, ints([self.between(0, x.shape[axis])])], attrs, 2)

    def zero_point(self, array, size=None):
        return self.maybe(self.like(array, self.pick([], [size or 1])))

    def make_matmul(self, op):
        batch, (m, k, n) = self.shape(0, 2), self.shape(3, 3)
        a = self.typed(op, self.pick([k], [m, k], [*self.narrower(batch), m, k]))
        b = self.like(a, self.pick([k], [k, n], [*self.narrower(batch), k, n]))
        zeroes = [self.zero_point(a), self.zero_point(b, n)] if op == "MatMulInteger" else []
        return Spec(op, [a, b, *zeroes], {})

    def make_gemm(self, op):
        m, k, n = self.shape(3, 3)
        attrs = self.flags("transA", "transB")
        attrs |= {name: self.pick(None, 0.5, 0.0, -2.0) for name in ("alpha", "beta")}
        a = self.array(self.pick(*FLOATS), [k, m] if attrs["transA"] else [m, k])
        b = self.like(a, [n, k] if attrs["transB"] else [k, n])
        return Spec(op, [a, b, self.maybe(self.like(a, self.narrower([m, n])))], attrs)

    def make_einsum(self, op):
        sizes = dict(zip("abcD", self.several(4, 1, 3), strict=True))
        dtype = self.pick(np.float32, np.float64, np.int32, np.int64)
        dots, batch = self.pick(("", []), ("...", self.several(2, 1, 2)))
        terms = [
            self.rng.choice(list(sizes), size) for size in self.several(self.pick(1, 2, 3), 1, 3)
        ]
        inputs = [
            self.array(dtype, [self.pick(dim, 1) for dim in batch] + [sizes[c] for c in term])
            for term in terms
        ]
        used = self.rng.permutation(np.unique(np.concatenate(terms)))
        output = self.pick("", "->" + dots + "".join(used[: self.between(0, len(used))]))
        equation = ",".join(dots + "".join(term) for term in terms) + output
        return Spec(op, inputs, {"equation": equation})

    def window(self, rank):
        attrs = {name: self.maybe(self.several(rank, 1, 3)) for name in ("strides", "dilations")}
        if self.chance(0.3):
            return attrs | {"auto_pad": self.pick("VALID", "SAME_UPPER", "SAME_LOWER")}
        return attrs | {"pads": self.maybe(self.several(2 * rank, 0, self.pick(1, 2)))}

    def make_conv(self, op):
        rank, group = self.between(1, 3), self.between(1, 3)
        channels, filters, batch = self.several(3, 1, 2)
        x = self.typed(op, [batch, group * channels, *self.several(rank, 1, 7)])
        attrs = {"group": group, **self.window(rank)}
        dims = [group * filters, channels]
        if op == "ConvTranspose":
            dims = [group * channels, filters]
            strides = attrs["strides"] or [1] * rank
            attrs["output_padding"] = self.maybe([self.between(0, s - 1) for s in strides])
            if self.chance(0.3):
                sizes = np.multiply(x.shape[2:], strides) + self.several(rank, -1, 1)
                attrs["output_shape"] = sizes.tolist()
        w = self.like(x, dims + self.several(rank, 1, 3))
        if op == "ConvInteger":
            return Spec(op, [x, w, self.zero_point(x), self.zero_point(w)], attrs)
        return Spec(op, [x, w, self.maybe(self.like(x, [group * filters]))], attrs)

    def make_pool(self, op):
        rank = self.between(1, 3)
        x = self.typed(op, self.several(2, 1, 2) + self.several(rank, 2, 7))
        if op.startswith("Global"):
            return Spec(op, [x], {})
        extra = {"MaxPool": "storage_order", "AveragePool": "count_include_pad"}
        attrs = self.flags(extra[op]) if op in extra else {"p": self.between(1, 3)}
        attrs |= {"kernel_shape": self.several(rank, 2, 3), **self.window(rank)}
        return Spec(op, [x], attrs | self.flags("ceil_mode"), self.pick(1, 1 + (op == "MaxPool")))

    def make_by_channel(self, op):
        x = self.typed(op, [self.between(1, 2), 4, *self.several(2, 1, 3)])
        if op == "LRN":
            return Spec(op, [x], {"size": self.between(1, 5), "alpha": 0.5})
        inputs = [x, self.like(x, [4]), self.like(x, [4])]
        if op == "BatchNormalization":
            inputs += [self.like(x, [4]), abs(self.like(x, [4]))]
        groups = {"num_groups": self.pick(1, 2, 4)} if op == "GroupNormalization" else {}
        return Spec(op, inputs, {"epsilon": self.pick(0.5, 0.01), **groups})

    def make_by_layer(self, op):
        x = self.typed(op, self.shape(1))
        axis = self.axis(x.ndim)
        inputs = [x, self.like(x, self.pick(x.shape[axis:], self.narrower(x.shape)))]
        attrs = {"axis": axis, "epsilon": self.pick(0.5, 0.01)}
        if op == "RMSNormalization":
            return Spec(op, inputs, attrs)
        return Spec(
            op, [*inputs, self.maybe(self.like(x, inputs[1].shape))], attrs, self.pick(1, 3)
        )

    def make_loss(self, op):
        x = self.typed(op, self.several(self.between(2, 3), 1, 3))
        labels = self.rng.integers(0, x.shape[1], [x.shape[0], *x.shape[2:]])
        attrs = {"reduction": self.pick("none", "sum", "mean"), "ignore_index": self.maybe(1)}
        return Spec(op, [x, labels, self.maybe(abs(self.like(x, [x.shape[1]])))], attrs)

    def make_quantize(self, op):
        shape = self.shape(1, 3)
        real = self.pick(np.float32, np.float16)
        stored = self.pick(np.int8, np.uint8, np.int16, np.uint16, *FLOAT8, *PACKED)
        axis, block = self.axis(len(shape)), self.pick(0, 0, 2)
        dims = list(shape) if block else self.pick([], [shape[axis]])
        if block:
            dims[axis] = -(-shape[axis] // block)
        scale = np.asarray(self.rng.choice([0.01, 0.3, 0.5, 2], dims), real)
        zero = np.zeros(dims, stored) if stored in FLOAT8 else self.array(stored, dims)
        x = self.array(real if op == "QuantizeLinear" else stored, shape)
        return Spec(op, [x, scale, self.maybe(zero)], {"axis": axis, "block_size": block})

    def make_dynamic_quantize(self, op):
        return Spec(op, [self.array(np.float32, self.shape())], {}, 3)

    def make_requantized(self, op):
        plain = (
            self.make_conv("ConvInteger")
            if op == "QLinearConv"
            else self.make_matmul("MatMulInteger")
        )
        x, w = plain.inputs[:2]
        count = w.shape[0 if op == "QLinearConv" else -1]
        inputs = []
        for operand, dims in [(x, []), (w, self.pick([], [count])), (x, [])]:
            scale = np.asarray(self.rng.uniform(0.1, 1, dims), np.float32)
            inputs += [operand, scale, np.full(dims, self.like(x, []))]
        del inputs[6]
        bias = self.maybe(self.array(np.int32, [count])) if op == "QLinearConv" else None
        return Spec(op, [*inputs, bias], plain.attrs)

    def make_resize(self, op):
        x = self.array(self.pick(np.float32, np.float32, np.uint8), [1, 2, *self.several(2, 1, 6)])
        transforms = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
        attrs = {
            "mode": self.pick("nearest", "linear", "cubic"),
            "coordinate_transformation_mode": self.pick(*transforms),
            "nearest_mode": self.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
        }
        if attrs["mode"] == "cubic":
            attrs |= {"cubic_coeff_a": self.maybe(-0.5), **self.flags("exclude_outside")}
        if self.chance():
            return Spec(op, [x, None, None, ints([1, 2, *self.several(2, 1, 12)])], attrs)
        scales = [1, 1, *self.rng.choice([0.5, 0.6, 1, 1.1, 1.5, 2, 3], 2)]
        return Spec(op, [x, None, np.array(scales, np.float32)], attrs)

    def spoiled(self, spec):
        """The node with one input or attribute made extreme, or of another shape."""
        inputs, attrs = list(spec.inputs), {n: v for n, v in spec.attrs.items() if v is not None}
        numeric = [name for name, value in attrs.items() if isinstance(value, int | list)]
        if numeric and self.chance():
            name = self.pick(*numeric)
            extreme = self.pick(*EXTREMES, 2**30 - 1)
            if isinstance(attrs[name], list):
                items = [self.pick(item, extreme) for item in attrs[name]]
                extreme = self.pick(items, items, items * 9)
            return spec._replace(attrs=attrs | {name: extreme})
        index = self.pick(*[i for i, array in enumerate(inputs) if array is not None])
        array = inputs[index]
        if array.dtype == np.int64 and self.chance(0.7):
            extremes = self.rng.choice(EXTREMES, array.shape)
            inputs[index] = np.where(self.array(np.bool_, array.shape), extremes, array)
        else:
            hollow = [self.pick(dim, 0, 2**12, 2**13) for dim in array.shape][1:]
            hollow.insert(self.between(0, len(hollow)), 0)
            inputs[index] = self.like(
                array, self.pick(self.shape(), self.shape(), hollow, [1] * 17)
            )
        return spec._replace(inputs=inputs)


FAMILIES = {
    "unary": """Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Celu Cos Cosh Elu Erf Exp Floor
        Gelu HardSigmoid HardSwish Identity IsInf IsNaN LeakyRelu Log Mish Neg NonZero Not
        Reciprocal Relu Round Selu Shape Shrink Sigmoid Sign Sin Sinh Size Softplus Softsign Sqrt
        Swish Tan Tanh ThresholdedRelu""",
    "binary": """Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual
        Less LessOrEqual Mod Mul Or Pow PRelu Sub Xor""",
    "variadic": "Max Mean Min Sum",
    "where": "Where",
    "clip": "Clip",
    "cast": "Cast CastLike",
    "reshape": "Reshape",
    "squeeze": "Squeeze Unsqueeze",
    "along_axis": "ArgMax ArgMin Flatten Hardmax LogSoftmax LpNormalization Softmax",
    "transpose": "Transpose",
    "blocks": "DepthToSpace SpaceToDepth",
    "repeat": "Expand Tile",
    "slice": "Slice",
    "split": "Split",
    "concat": "Concat",
    "pad": "CenterCropPad Pad",
    "diagonal": "EyeLike Trilu",
    "gather": "Compress Gather",
    "elements": "GatherElements ScatterElements",
    "tuples": "GatherND ScatterND",
    "reverse": "ReverseSequence",
    "range": "Range",
    "fill": "ConstantOfShape",
    "one_hot": "OneHot",
    "window": "BlackmanWindow HammingWindow HannWindow",
    "reduce": """ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin
        ReduceProd ReduceSum ReduceSumSquare""",
    "cumulative": "CumSum",
    "top": "TopK",
    "matmul": "MatMul MatMulInteger",
    "gemm": "Gemm",
    "einsum": "Einsum",
    "conv": "Conv ConvInteger ConvTranspose",
    "pool": "AveragePool GlobalAveragePool GlobalMaxPool LpPool MaxPool",
    "by_channel": "BatchNormalization GroupNormalization InstanceNormalization LRN",
    "by_layer": "LayerNormalization RMSNormalization",
    "loss": "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss",
    "quantize": "QuantizeLinear DequantizeLinear",
    "dynamic_quantize": "DynamicQuantizeLinear",
    "requantized": "QLinearConv QLinearMatMul",
    "resize": "Resize",
}
FAMILY_OF = {op: family for family, ops in FAMILIES.items() for op in ops.split()}
