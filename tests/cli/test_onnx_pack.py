"""The onnx pack on whole transformer blocks: what is left of them, and that they compute the same,
fully masked rows included."""

import numpy as np
import onnx
import pytest

from support import RELEASE, count_ops, parse

pytestmark = pytest.mark.skipif(RELEASE < (1, 23), reason="it does not load opset 23")

WIDTH, HEADS, HEAD = 16, 4, 4
DECOMPOSED = {"Softmax", "IsNaN", "Sqrt", "Erf", "Tanh", "Neg", "Pow", "Transpose"}
LOWEST = "-3.4028234663852886e38"

# Right padding, left padding (under a causal mask its first rows see nothing), and only padding.
HINTS = """
# dims: B=3 S=4 P=2
# feed: mask = [[1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 0, 0]]
"""


class Block:
    """Writes a graph in ONNX text syntax. Each method returns the name of its result."""

    def __init__(self, dtype=np.float32):
        self.dtype = np.dtype(dtype)
        self.type = onnx.helper.np_dtype_to_tensor_dtype(self.dtype)
        self.lines = []
        self.weights = []
        self.random = np.random.default_rng(0)

    def op(self, call):
        self.lines.append(f"t{len(self.lines)} = {call}")
        return f"t{len(self.lines) - 1}"

    def constant(self, array):
        self.weights.append(onnx.numpy_helper.from_array(array, f"c{len(self.weights)}"))
        return self.weights[-1].name

    def number(self, value):
        return self.constant(np.array(float(value), self.dtype))

    def ints(self, *values):
        return self.constant(np.array(values, np.int64))

    def weight(self, *shape):
        return self.constant(self.random.normal(0, 0.4, shape).astype(self.dtype))

    def linear(self, x, width=WIDTH):
        return self.op(f"MatMul({x}, {self.weight(WIDTH, width)})")

    def mean(self, x):
        return self.op(f"ReduceMean<axes=[-1]>({x})")

    def rms_norm(self, x):
        power = self.mean(self.op(f"Pow({x}, {self.number(2)})"))
        root = self.op(f"Sqrt({self.op(f'Add({power}, {self.number(1e-5)})')})")
        return self.op(f"Mul({self.op(f'Div({x}, {root})')}, {self.weight(WIDTH)})")

    def layer_norm(self, x):
        scaled = self.rms_norm(self.op(f"Sub({x}, {self.mean(x)})"))
        return self.op(f"Add({scaled}, {self.weight(WIDTH)})")

    def gelu(self, x):
        erf = self.op(f"Erf({self.op(f'Div({x}, {self.number(2**0.5)})')})")
        gated = self.op(f"Mul({x}, {self.op(f'Add({erf}, {self.number(1)})')})")
        return self.op(f"Mul({gated}, {self.number(0.5)})")

    def heads(self, x, count=HEADS):
        view = self.op(f"Reshape({self.linear(x, count * HEAD)}, {self.ints(0, 0, count, HEAD)})")
        return self.op(f"Transpose<perm=[0, 2, 1, 3]>({view})")

    def positions(self):
        zero, one = (self.constant(np.array(n, np.int64)) for n in (0, 1))
        length = self.op(f"Gather({self.op('Shape(mask)')}, {one})")
        return self.op(f"Range({zero}, {length}, {one})")

    def rotary(self, x):
        column = self.op(f"Unsqueeze({self.positions()}, {self.ints(1)})")
        speeds = self.constant(np.array([1, 0.1], np.float32))
        half = self.op(f"Mul({self.op(f'Cast<to=1>({column})')}, {speeds})")
        angles = self.op(f"Concat<axis=-1>({half}, {half})")
        first, second = (
            self.op(f"Slice({x}, {self.ints(start)}, {self.ints(end)}, {self.ints(3)})")
            for start, end in ((0, HEAD // 2), (HEAD // 2, 2**63 - 1))
        )
        turned = self.op(f"Concat<axis=-1>({self.op(f'Neg({second})')}, {first})")
        straight = self.op(f"Mul({x}, {self.op(f'Cos({angles})')})")
        across = self.op(f"Mul({turned}, {self.op(f'Sin({angles})')})")
        return self.op(f"Add({straight}, {across})")

    def repeat(self, x):
        apart = self.op(f"Unsqueeze({x}, {self.ints(2)})")
        wide = self.op(f"Expand({apart}, {self.ints(1, 1, 2, 1, 1)})")
        return self.op(f"Reshape({wide}, {self.ints(0, HEADS, -1, HEAD)})")

    def padding(self):
        return self.op(f"Unsqueeze({self.op('Cast<to=9>(mask)')}, {self.ints(1, 2)})")

    def causal(self):
        rows = self.op(f"Unsqueeze({self.positions()}, {self.ints(1)})")
        return self.op(f"LessOrEqual({self.positions()}, {rows})")

    def masked(self, scores, keep, style, fill):
        if style == "where":
            return self.op(f"Where({keep}, {scores}, {self.number(fill)})")
        if style == "choice":
            added = self.op(f"Where({keep}, {self.number(0)}, {self.number(fill)})")
        else:
            hidden = self.op(f"Sub({self.number(1)}, {self.op(f'Cast<to={self.type}>({keep})')})")
            added = self.op(f"Mul({hidden}, {self.number(fill)})")
        return self.op(f"Add({scores}, {added})")

    def attention(self, q, k, v, masks, guarded=False):
        """`masks` lists the arguments of `masked`, in the order in which they apply."""
        product = self.op(f"MatMul({q}, {self.op(f'Transpose<perm=[0, 1, 3, 2]>({k})')})")
        scores = self.op(f"Div({product}, {self.number(HEAD**0.5)})")
        for mask in masks:
            scores = self.masked(scores, *mask)
        p = self.op(f"Softmax<axis=-1>({scores})")
        if guarded:
            p = self.op(f"Where({self.op(f'IsNaN({p})')}, {self.number(0)}, {p})")
        moved = self.op(f"Transpose<perm=[0, 2, 1, 3]>({self.op(f'MatMul({p}, {v})')})")
        return self.linear(self.op(f"Reshape({moved}, {self.ints(0, 0, WIDTH)})"))

    def save(self, rwc, y, inputs="", outputs=""):
        body = "\n".join([*self.lines, f"y = Identity({y})"])
        name = onnx.TensorProto.DataType.Name(self.type).lower()
        model = parse(
            f"block ({name}[B, S, {WIDTH}] x, int64[B, S] mask {inputs})"
            f" => ({name}[B, S, {WIDTH}] y {outputs}) {{ {body} }}",
            opset=14,
        )
        model.graph.initializer.extend(self.weights)
        rwc.write("in.hints", HINTS)
        return rwc.model(model)


def encoder(rwc, style="product", fill=LOWEST, guarded=False, dtype=np.float32):
    """Two layers in the manner of BERT."""
    b, x = Block(dtype), "x"
    for _ in range(2):
        q, k, v = (b.heads(x) for _ in range(3))
        attended = b.attention(q, k, v, [(b.padding(), style, fill)], guarded)
        x = b.layer_norm(b.op(f"Add({x}, {attended})"))
        x = b.layer_norm(b.op(f"Add({x}, {b.linear(b.gelu(b.linear(x)))})"))
    return b.save(rwc, x)


def decoder(rwc, causal=("where", LOWEST), padding=("product", LOWEST), guarded=False):
    """One layer in the manner of Llama."""
    b = Block()
    x = b.rms_norm("x")
    q, k, v = b.rotary(b.heads(x)), b.rotary(b.heads(x, 2)), b.heads(x, 2)
    masks = [(b.causal(), *causal), (b.padding(), *padding)]
    return b.save(rwc, b.attention(q, b.repeat(k), b.repeat(v), masks, guarded))


def fuse(rwc, path, *flags, allowed=()):
    """The operators that are left, after checking that a second run would change nothing."""
    ops = count_ops(rwc.apply(path, "-r", "onnx", "--opset", "23", *flags))
    rwc("apply", "-r", "onnx", *flags, "out.onnx", "-o", "again.onnx")
    assert count_ops(rwc.folder / "again.onnx") == ops
    assert DECOMPOSED & ops.keys() <= set(allowed)
    return ops


@pytest.mark.every_release
@pytest.mark.parametrize(
    ("style", "fill", "guarded"),
    [
        ("product", LOWEST, False),
        ("product", LOWEST, True),
        ("product", "-10000", False),
        ("choice", LOWEST, False),
        ("choice", "-inf", False),
        ("choice", "-inf", True),
        ("where", LOWEST, False),
        ("where", "-1e9", False),
        ("where", "-inf", True),
    ],
)
def test_an_encoder_fuses_under_each_kind_of_mask(rwc, style, fill, guarded):
    flags = ["--set", "moderate_scores=true"] if fill == "-1e9" else []
    ops = fuse(rwc, encoder(rwc, style, fill, guarded), *flags)
    assert (ops["Attention"], ops["LayerNormalization"], ops["Gelu"]) == (2, 4, 2)
    assert ops["Expand"] == 1, "the layers share one mask"


@pytest.mark.parametrize("guarded", [False, True])
@pytest.mark.parametrize(
    ("style", "fill"), [("product", "-65504"), ("choice", "-10000"), ("choice", "-inf")]
)
@pytest.mark.parametrize("narrow", ["false", "true"])
def test_a_float16_encoder_fuses(rwc, narrow, style, fill, guarded):
    """Casts, or a guard on the result, stand between Attention and the moves of heads."""
    path = encoder(rwc, style, fill, guarded, np.float16)
    allowed = ["IsNaN", "Transpose"] if guarded or narrow == "false" else []
    ops = fuse(rwc, path, "--set", f"float16_attention={narrow}", allowed=allowed)
    assert ops["Attention"] == 2


@pytest.mark.every_release
@pytest.mark.parametrize("guarded", [False, True])
@pytest.mark.parametrize("causal", [("where", LOWEST), ("choice", "-inf")])
@pytest.mark.parametrize("padding", [("product", LOWEST), ("where", LOWEST), ("choice", "-inf")])
def test_a_decoder_fuses_under_two_masks(rwc, causal, padding, guarded):
    ops = fuse(rwc, decoder(rwc, causal, padding, guarded))
    assert (ops["Attention"], ops["RMSNormalization"], ops["RotaryEmbedding"]) == (1, 1, 2)


@pytest.mark.parametrize("build", [encoder, decoder])
def test_a_model_that_default_has_simplified_still_fuses(rwc, build):
    path = build(rwc)
    direct = fuse(rwc, path)
    rwc("apply", "-r", "default", path, "-o", path)
    later = fuse(rwc, path)
    assert later["Attention"] == direct["Attention"] > 0
    assert later.total() <= direct.total()


@pytest.mark.every_release
def test_attention_takes_over_the_cache(rwc):
    b = Block()
    q, k, v = (b.heads("x") for _ in range(3))
    b.lines += [f"keys = Concat<axis=2>(past_k, {k})", f"values = Concat<axis=2>(past_v, {v})"]
    past, present = (f"float[B, {HEADS}, {length}, {HEAD}]" for length in "PT")
    path = b.save(
        rwc,
        b.attention(q, "keys", "values", []),
        f", {past} past_k, {past} past_v",
        f", {present} keys, {present} values",
    )
    rwc.write("in.hints", "# dims: B=2 S=3 P=0\n# dims: B=2 S=1 P=3\n")
    assert fuse(rwc, path, allowed=["Transpose"])["Attention"] == 1
    if RELEASE >= (1, 24):
        newer = ["--set", "min_ort_version=1.24"]
        assert fuse(rwc, path, *newer)["Expand"] == 0
        assert fuse(rwc, path, *newer, "--same-dims") == {"MatMul": 4, "Attention": 1}


def test_apply_says_when_only_the_opset_holds_a_fusion_back(rwc):
    report = rwc("apply", "-r", "onnx", encoder(rwc), "-o", "out.onnx")
    notes = [line for line in (report.stdout + report.stderr).splitlines() if "opset" in line]
    for rule in ("attention", "layer_norm", "gelu_erf"):
        assert any(rule in note for note in notes), notes
    assert any("--opset 23" in note for note in notes)
    assert count_ops(rwc.folder / "out.onnx")["Softmax"] == 2
