"""rwc explain, and the same explanations in a failing test."""

import pytest

from support import ROOT, parse

HEADER = '<ir_version: 8, opset_import: ["" : 18, "com.acme" : 1]>\n'


def explain(rwc, rules, model, *flags, rule="r"):
    path = rwc.model(HEADER + model if isinstance(model, str) else model)
    rwc.write("r.rw", rules)
    return rwc("explain", "-r", "r.rw", *flags, rule, path).stdout


def graph(body, inputs="float[N, 4] x", outputs="float y", constants=""):
    return f"g ({inputs}) => ({outputs}) <{constants}> {{ {body} }}".replace("<>", "").replace(
        "(float y", "(float[?, ?] y"
    )


def test_firings_come_first_and_then_misses_nearest_first(rwc):
    rules = "rule r\n  match Relu(a + const b)\n  where rank(b) == 1\n  replace Relu(a)\n"
    model = graph(
        """[add1] s = Add(x, v) [relu1] t = Relu(s)
        [add2] u = Add(t, x) [relu2] w = Relu(u)
        [add3] p = Add(w, m) [relu3] q = Relu(p)
        [add4] r = Add(m, q) [relu4] y = Relu(r)""",
        constants="float[1] v = {0}, float[1, 1] m = {0}",
    )
    assert explain(rwc, rules, model) == (
        "'r' fires 1 time\n"
        '  fires on "relu1", "add1"\n'
        "\n"
        "r.rw:3:9: note: this condition is false (2 places)\n"
        "  where rank(b) == 1\n"
        "        ^~~~~~~~~~~~\n"
        '  at "relu3", "relu4": `rank(b)` is 2\n'
        "\n"
        "r.rw:2:18: note: expected a constant (1 place)\n"
        "  match Relu(a + const b)\n"
        "                 ^~~~~~~\n"
        '  at "relu2": found the input "x"\n'
    )


NEG = "[a] h = Neg(x) [b] y = Neg(h)"
FOO = "[foo] f = com.acme.Foo(x) [relu] g = Relu(f) [a] h = Neg(g) [b] y = Neg(h)"
TWICE = "rule r match Neg(Neg(v)) "


@pytest.mark.parametrize(
    ("rules", "model", "phrases"),
    [
        (
            TWICE + "where rank(v) == 2 replace v",
            graph(FOO),
            ['unknown, because the shape of `v` comes from the com.acme::Foo node "foo"', "`op`"],
        ),
        (
            TWICE + "where is_float(v) replace v",
            graph(FOO),
            ["the element type of `v` comes from the com.acme::Foo"],
        ),
        (
            TWICE + "let n = rank(v) where n == 2 replace v",
            graph(FOO),
            ["`n` is unknown", 'the shape of "g" comes from the com.acme::Foo'],
        ),
        (
            TWICE + "where dim(v, 0) == 1 replace v",
            graph(NEG),
            ["`dim(v, 0)` is N", "try `--dim N=SIZE`"],
        ),
        (
            TWICE + "where dim(v, 1) == 3 replace v",
            graph("[nz] n = NonZero(x) c = Cast<to = 1>(n) h = Neg(c) y = Neg(h)"),
            ['comes from the NonZero node "nz"'],
        ),
        (
            "param trust = false " + TWICE + "where trust replace v",
            graph(NEG),
            ["`trust` is false", "try `--set trust=true`"],
        ),
        (
            TWICE + "where all([d == 4 for d in shape(v)]) replace v",
            graph(NEG, inputs="float[3, 4] x"),
            ["is [false, true]", "`shape(v)` is [3, 4]"],
        ),
        (
            "rule r match Neg(inner @ Neg(v)) replace v",
            graph("h = Neg(x) n = Neg(h) [head] y = Add(n, h)"),
            ["r.rw:1:26:", '`inner` is also read by the Add node "head"', "`shared`"],
        ),
        (
            TWICE + "replace v",
            graph(NEG, outputs="float y, float[N, 4] h"),
            ['"h" is also a graph output'],
        ),
        (
            "rule r match a @ Neg(b @ Abs(v)) replace a with b, b with v",
            graph("h = Abs(x) y = Neg(h)"),
            ["the replacement of `a` is `b`, which the rule also replaces"],
        ),
        (
            "rule r match Erf(v) replace Gelu(v)",
            graph("y = Erf(x)"),
            ["r.rw:1:29:", "it needs opset 20", "try `--opset 20`"],
        ),
        (
            'domain acme = "com.acme" op acme::Bar(a) requires rank(a) == 4 means a\n'
            + TWICE
            + "replace acme::Bar(v)",
            graph(NEG),
            ["r.rw:1:51: note: com.acme::Bar requires this, and it is false", "`rank(a)` is 2"],
        ),
        (
            "rule r match LeakyRelu(v) replace Relu(v)",
            graph("y = LeakyRelu<alpha = 0.5>(x)"),
            ["`alpha` is 0.5", "`**rest`"],
        ),
        (
            "rule r match Clip(v) replace v",
            graph("y = Clip(x, c)", constants="float c = {1}"),
            ["input 2 is the constant float[] = 1"],
        ),
        ("rule r match Clip(v, low) replace v", graph("y = Clip(x)"), ["omits this", "`?`"]),
        (
            "rule r match 0.5 * v replace v",
            graph("y = Mul(x, c)", constants="float c = {0.25}"),
            ["expected `0.5`", "found the constant float[] = 0.25"],
        ),
        (
            "rule r match v / 1.41421 replace v",
            graph("y = Div(x, c)", constants="float c = {1.4142135}"),
            ["write `~`"],
        ),
        (
            "rule r match v * const c replace v",
            graph("y = Mul(x, c)", inputs="float[N, 4] x, float c = {2}"),
            ['found the input "c", which callers may override', "try `--freeze-initializers`"],
        ),
        (
            "rule r match v - Neg(v) replace v + v",
            graph("h = Neg(z) y = Sub(x, h)", inputs="float[N, 4] x, float[N, 4] z"),
            ['found the input "z", but `v` is the input "x"'],
        ),
        (
            "rule r match Transpose(v, perm=[0, 2, 1]) replace v",
            graph("y = Transpose(x)"),
            ["found 1"],
        ),
        (
            "rule r match Abs(v @ not Neg) replace v",
            graph("[a] h = Neg(x) y = Abs(h)"),
            ["the pattern under `not` matches", 'found the Neg node "a"'],
        ),
        (
            "rule r match Relu(v) match w = Abs(v) replace w",
            graph("y = Relu(x)"),
            ["no other node nearby"],
        ),
        (
            "pattern p(v) = Abs(v) pattern p(v) = Neg(v) where rank(v) == 7\n"
            "rule r match Neg(p(v)) replace v",
            graph(NEG),
            ["r.rw:1:51: note: this condition is false", "`rank(v)` is 2"],
        ),
        (
            "rule r for Op in [Abs, Exp] match Op(v) replace v",
            graph(NEG),
            ["its pattern ends in Abs or Exp, and the model has no such node"],
        ),
        (
            "rule other match Relu(Neg(v)) replace Abs(v)\n" + TWICE + "replace v",
            graph("h = Neg(x) [b] n = Neg(h) y = Relu(n)"),
            [
                "r.rw:1:6: note: it matched, but 'other' replaced the nodes first",
                'at "b"',
                "priority",
            ],
        ),
        (
            "rule other in simplify match Neg(v) where is_input(v) replace v * -1\n"
            + TWICE
            + "replace v",
            graph(NEG),
            ["but 'other' changed the nodes first", "expected Neg: found the Mul", "`in prepare`"],
        ),
        (
            "builtin merge_duplicates\n" + TWICE + "replace v",
            graph("h = Neg(x) k = Neg(x) n = Neg(h) y = Add(n, k)"),
            ["but 'merge_duplicates' changed the nodes first", "is also read by the Add node"],
        ),
        (
            "rule made priority 2 match v * -1 replace Neg(v)\n"
            "rule other priority 1 match Relu(Neg(v)) replace Abs(v)\n" + TWICE + "replace v",
            graph("h = Mul(x, c) n = Neg(h) y = Relu(n)", constants="float c = {-1}"),
            ["it matched, but 'other' replaced the nodes first"],
        ),
        (
            "rule late match v * -1 replace Neg(v)\nrule r in prepare match Neg(Neg(v)) replace v",
            graph("h = Mul(x, c) y = Neg(h)", constants="float c = {-1}"),
            ["it matches only once its phase, prepare, is over"],
        ),
    ],
)
def test_a_miss_is_explained(rwc, rules, model, phrases):
    output = explain(rwc, rules, model)
    for phrase in phrases:
        assert phrase in output


@pytest.mark.parametrize(
    ("rules", "flags"),
    [
        ("rule r match Neg(Neg(v)) replace Gelu(v)", ["--opset", "20"]),
        (TWICE + "where dim(v, 0) == 1 replace v", ["--dim", "N=1"]),
        ("param on = false " + TWICE + "where on replace v", ["--set", "on=true"]),
        (
            "rule other priority 1 match Neg(v) replace v * -1 " + TWICE + "replace v",
            ["--disable", "other"],
        ),
    ],
)
def test_the_flag_that_it_suggests_makes_the_rule_fire(rwc, rules, flags):
    assert f"try `{flags[0]} {flags[1].split('=')[0]}" in explain(rwc, rules, graph(NEG))
    assert explain(rwc, rules, graph(NEG), *flags) == '\'r\' fires 1 time\n  fires on "b", "a"\n'


def test_kept_nodes_are_named(rwc):
    assert "--keep protects this node" in explain(
        rwc, TWICE + "replace v", graph(NEG), "--keep", "a"
    )


def test_a_later_stage_is_explained_on_what_the_earlier_left(rwc):
    rwc.write("second.rw", TWICE + "replace v")
    model = graph("h = Mul(x, c) y = Neg(h)", constants="float c = {-1}")
    output = explain(rwc, "rule a match v * -1 replace Neg(v)", model, "--then", "-r", "second.rw")
    assert output.startswith("'r' fires 1 time\n")


def test_it_counts_the_firings_that_apply_does(rwc):
    model = ROOT / "examples" / "convnet.onnx"
    assert rwc("explain", "conv_batchnorm", model).stdout.startswith("'conv_batchnorm' fires 2")
    rwc("apply", "--dry-run", "--expect", "conv_batchnorm=2", model)


def test_it_stays_short_on_a_large_model(rwc):
    nodes = " ".join(f"[n{i}] v{i + 1} = LeakyRelu<alpha = {i}.5>(v{i})" for i in range(2000))
    model = graph(f"v0 = Neg(x) {nodes} y = Neg(v2000)")
    rules = "rule r match LeakyRelu(v, alpha=a) where a < 100 replace Relu(v)"
    output = explain(rwc, rules, model)
    assert output.startswith("'r' fires 100 times\n")
    assert "(1900 places)" in output
    assert len(output.splitlines()) < 20
    assert len(explain(rwc, rules, model, "--all").splitlines()) > 2000


def test_subgraphs_are_named(rwc):
    branch = "b () => (float[N, 4] z) { [inner] z = Neg(h) }"
    model = graph(
        f"h = Neg(x) [choose] y = If<then_branch = {branch}, else_branch = {branch}>(c)",
        inputs="float[N, 4] x, bool c",
    )
    output = explain(rwc, TWICE + "replace v", model)
    assert "lies outside the subgraph" in output
    assert '"inner" in a subgraph of the If node "choose"' in output


def test_names_stay_text(rwc):
    model = parse(HEADER + graph("[AAAAA] f = com.acme.BBBBB(x) h = Neg(f) [CCCCC] y = Neg(h)"))
    data = model.SerializeToString()
    for letter in b"ABC":
        data = data.replace(bytes([letter]) * 5, b"\x1b[\xff\n" + bytes([letter]))
    rwc.write("r.rw", TWICE + "where rank(v) == 2 replace v")
    output = rwc("explain", "-r", "r.rw", "r", rwc.write("odd.onnx", data)).stdout
    assert "\x1b" not in output
    for letter in "ABC":
        assert rf"\x1b[\xff\x0a{letter}" in output


def test_wrong_usage(rwc):
    model = rwc.model(HEADER + graph(NEG))
    assert "'conv_batchnorm'?" in rwc("explain", "conv_batchnrom", model, status=2).stderr
    assert "add -r onnx" in rwc("explain", "gelu_erf", model, status=2).stderr
    disabled = rwc("explain", "--disable", "conv_*", "conv_batchnorm", model, status=2)
    assert "turns off" in disabled.stderr
    rwc("explain", "conv_batchnorm", "missing.onnx", status=3)


@pytest.mark.parametrize(
    ("type_", "expect", "note"),
    [
        ("float[2]", "Abs(x)", "1:32: note: in 'r', this condition is false: `rank(v)` is 1"),
        ("float[2, 2]", "Abs(Exp(x))", '2:61: note: expected Exp: found the input "x"'),
        ("float[2, 2]", "Abs(z) where size(z) == 5", "is false: `size(z)` is 4"),
    ],
)
def test_a_failing_test_says_why(rwc, type_, expect, note):
    path = rwc.write(
        "r.rw",
        TWICE + "where rank(v) == 2 replace Abs(v)\n"
        f'test "t" input x: {type_} output Neg(Neg(x)) expect {expect}',
    )
    assert note in rwc("test", path, status=1).stderr


def test_a_place_that_differs_only_at_the_end_is_not_buried(rwc):
    rules = "rule r match Relu(Abs(Exp(Neg(Sin(Cos(v)))))) replace v"
    chain = "{0}1 = Cos(x) {0}2 = Sin({0}1) {0}3 = Neg({0}2) {0}4 = Exp({0}3) {0}5 = {1}({0}4)"
    model = graph(
        f"""{chain.format("a", "Abs")} [fused] a = Relu(a5)
        {chain.format("b", "Tanh")} [like] b = Relu(b5)
        t = Tanh(x) [unlike] c = Relu(t) y = Sum(a, b, c)"""
    )
    output = explain(rwc, rules, model)
    assert 'at "like": found the Tanh' in output
    assert '"unlike"' not in output
    assert '"unlike"' in explain(rwc, rules, model, "--all")


@pytest.mark.parametrize(
    ("declared", "words"),
    [("float[2]", "does not fit a tensor of rank 1"), ("float[]", "the rank is not known")],
)
def test_a_type_that_does_not_fit_is_told_by_its_rank(rwc, declared, words):
    rules = rwc.write("r.rw", "rule r lossy match Relu(x: [_, _]) replace x")
    model = rwc.model(f"g ({declared} x) => (y) {{ y = Relu(x) }}")
    assert words in rwc("explain", "-r", rules, "r", model).stdout


def test_many_rules_on_a_large_model_still_get_their_causes(rwc):
    rules = """rule first exact priority 1 match Neg(Neg(x)) replace x
        rule second exact match Abs(Neg(Neg(x))) replace Abs(x)
        rule missed exact match Abs(x) where rank(x) == 7 replace x\n"""
    rules += "".join(f"rule idle{i} match Cos(Cos(x)) replace x\n" for i in range(20))
    layers = "".join(f"a{i} = Neg(x{i}) b{i} = Neg(a{i}) x{i + 1} = Abs(b{i})\n" for i in range(99))
    model = rwc.model(f"g (float[2] x0) => (float[2] x99) {{ {layers} }}")
    pack = rwc.write("r.rw", rules)
    brief = rwc("explain", "-r", pack, "*", model).stdout
    assert "near misses are told only of the nodes that are left" in brief
    assert "it matched, but 'first' replaced the nodes first (99 places)" in brief
    assert "this condition is false (99 places)" in brief
    for rule in "first", "idle0":
        alone = rwc("explain", "-r", pack, rule, model).stdout
        assert alone.splitlines()[0] in brief
        assert "are left" not in alone
