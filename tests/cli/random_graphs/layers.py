"""Models made of the layers that `ort` and `tinyml` fuse."""

from . import algebra, formulas, layout, networks
from .builder import Builder, need


def activated(b, x):
    match b.pick("Relu", "Relu", "Relu6", "HardSigmoid", "smooth"):
        case "Relu6":
            return algebra.clip(b, x, 0, formulas.nearly(b, 6))
        case "smooth":
            return algebra.smooth(b, x)
        case op:
            return b.node(op, x)


def conv(b, x, filters, width, padding, group=1):
    networks.need_image(x)
    count, sizes = x.rank - 2, x.shapes[:, 2:] + 2 * padding - width + 1
    need((sizes[:3] > 0).all())
    w = b.weights(x, filters, x.static(1) // group, *[width] * count, low=-0.4, high=0.4)
    dims, pads = [x.shapes[:, 0], filters, *sizes.T], [padding] * 2 * count
    bias = networks.bias_for(b, x, filters)
    return b.node("Conv", x, w, bias, dims=dims, rounds=True, pads=pads, group=group)


def same_conv(b, x):
    width, channels = b.pick(1, 3), x.static(1)
    return conv(b, x, channels, width, width // 2, b.pick(1, 1, channels))


def residual_block(b, x):
    y = b.math("Add", same_conv(b, x), b.pick(x, x, b.partner(x)))
    return activated(b, y) if b.chance(0.6) else y


def parallel_convs(b, x):
    return b.math("Add", same_conv(b, x), same_conv(b, x))


def stacked_convs(b, x):
    for _ in range(2):
        width = b.pick(1, 1, 2, 3)
        x = conv(b, x, b.pick(2, 4, 16), width, b.pick(0, 0, width // 2, width - 1))
    return x


def activated_conv(b, x):
    return activated(b, b.pick(same_conv, networks.convolution)(b, x))


def dense(b, x):
    need(x.is_float and x.rank > 1)
    if x.rank > 3:
        x = layout.reshape(b, x, [[0], list(range(1, x.rank))])
    y = networks.gemm_of(b, x) if x.rank == 2 and b.chance(0.6) else networks.project(b, x, 4)
    y = activated(b, y) if b.chance(0.6) else y
    return formulas.softmax_of(b, y, y.rank - 1) if b.chance(0.3) else y


def feed_forward(b, x):
    need(x.is_float and x.rank > 1)
    y = networks.project(b, x, 4)
    return formulas.gelu(b, b.math("Add", y, b.weights(y, 4)))


def residual_norm(b, x):
    need(x.is_float)
    return formulas.normalization(b, b.math("Add", x, b.partner(x)))


def scaled_product(b, x):
    """x times its own transpose."""
    need(x.is_float and x.rank > 1)
    flipped = layout.transpose(b, x, [*range(x.rank - 2), x.rank - 1, x.rank - 2])
    left, right = [x, flipped][:: b.pick(1, -1)]
    dims = layout.with_axis(left, x.rank - 1, right.shapes[:, -1])
    y = b.node("MatMul", left, right, dims=dims, rounds=True)
    return b.math("Div", y, b.pick(8, 12))


class Convolutional(Builder):
    opsets = (11, 13, 13, 17, 18, 20, 21)  # The oldest ONNX Runtime has these.
    motifs = (residual_block, parallel_convs, stacked_convs, activated_conv, dense) * 2
    motifs += (networks.convolution, networks.pooling, algebra.with_constant, formulas.activation)

    def start(self):
        """With 16 channels, ONNX Runtime's optimizations move a Conv to a blocked layout."""
        dims = [self.pick(1, 2), self.pick(2, 3, 16), *[self.pick(4, 6)] * self.pick(1, 2, 2)]
        return self.input("float32", self.with_symbols(dims, ("N", 0), ("S", 3)))


class Layered(Convolutional):
    motifs = (residual_block, activated_conv, dense, feed_forward, residual_norm, scaled_product)
    motifs += (formulas.gelu, formulas.activation, formulas.normalization, networks.matmul)
    motifs += (layout.transposes, *[formulas.attention] * 6)

    def start(self):
        if self.chance(0.3):
            return super().start()
        dims = self.with_symbols([2, 3, self.pick(4, 6)], ("N", 0), ("S", 1))
        return self.input(self.pick(*["float32"] * 7, "float16"), dims)
