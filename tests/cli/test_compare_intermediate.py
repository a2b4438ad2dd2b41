"""--intermediate, which names the first tensor that differs."""

CHAIN = """g (float[N, 4] x) => (float[N, 4] y) <float[4] w = {1, 2, 3, 4}> {
    a = Neg(x)  b = Mul(a, w)  c = Abs(b)  d = Add(c, a)  y = Sigmoid(d) }"""
FIRST = "The first tensor that differs:\n  "


def inside(rwc, first, second, *flags, status=1):
    """The report from the count of tensors on."""
    rwc.model(first, "a.onnx"), rwc.model(second, "b.onnx")
    result = rwc("compare", "--intermediate", *flags, "a.onnx", "b.onnx", status=status)
    return result.stdout.partition("\nIn run ")[2]


def test_the_tensor_its_nodes_and_its_sources_are_named(rwc):
    report = inside(rwc, CHAIN, CHAIN.replace("Abs", "Relu"))
    assert report.startswith("1, 3 of 5 tensors that both models name differ.\n" + FIRST + "c: ")
    assert "in a.onnx, it comes from the Abs node" in report
    assert "in b.onnx, it comes from the Relu node" in report
    assert "agree:\n  b: float[2, 4]  identical\nThe models differ." in report


def test_tensors_with_other_names_are_passed_over(rwc):
    second = CHAIN.replace("c = Abs", "e = Relu").replace("(c,", "(e,")
    report = inside(rwc, CHAIN, second)
    assert FIRST + "d: " in report
    assert "  b: float[2, 4]  identical\n  a: float[2, 4]  identical\n" in report


def test_a_changed_weight_is_named(rwc):
    report = inside(rwc, CHAIN, CHAIN.replace("3, 4}", "3, 5}"))
    assert FIRST + "b: " in report
    assert 'the constant "w", which differs' in report


def test_a_difference_that_ends_again_is_told_apart(rwc):
    moved = CHAIN.replace("b = Mul(a", "b = Mul(x")
    report = inside(rwc, CHAIN, moved, status=0)
    assert "The first tensor that differs, though later ones agree again:\n  b: " in report
    report = inside(rwc, CHAIN, moved.replace("Add", "Sub"))
    assert FIRST + "d: " in report
    assert "An earlier tensor differs too, though later ones agree again:\n  b: " in report


def test_a_hard_input_is_looked_into_if_only_it_differs(rwc):
    first = "g (float[4] x) => (float[4] y) <float k = {100}> { a = Identity(x)  y = Neg(a) }"
    report = inside(rwc, first, first.replace("Identity(x)", "Min(x, k)"))
    assert FIRST + "a: " in report
    assert not report.startswith("1,")


def test_what_a_subgraph_reads_is_followed(rwc):
    first = """g (float[4] x) => (float[4] y) <bool c = {1}> { a = Abs(x)  s = SequenceConstruct(x)
        y = If(c) <then_branch = t () => (float[4] p) { p = Neg(a) },
                   else_branch = e () => (float[4] q) { q = Neg(x) }> }"""
    assert FIRST + "a: " in inside(rwc, first, first.replace("Abs", "Relu"), "--quick")


def test_another_float_type_is_compared_by_value(rwc):
    first = "g (float[9] x) => (float[9] y) { a = Cast<to=1>(x)  b = Cast<to=1>(a)  y = Abs(b) }"
    second = first.replace("a = Cast<to=1>", "a = Cast<to=10>")
    assert FIRST + "b: " in inside(rwc, first, second, "--quick")


def test_no_tensor_is_lost_between_batches(rwc):
    """A tensor of unknown size counts as its largest operand, so these make two batches."""
    picks = " ".join(f"t{i} = Compress(x, c)" for i in range(300))
    first = f"""g (double[125000] x, bool[1] c) => (double[N] y)
        {{ {picks}  a = Exp(t0)  y = Add(a, t299) }}"""
    report = inside(rwc, first, first.replace("Exp", "Sin"), "--quick")
    assert "2 of 302 tensors" in report
    assert FIRST + "a: " in report


def test_check_looks_inside_and_writes_no_further_output(rwc):
    rwc.write("wrong.rw", "rule wrong match Abs(x) replace Relu(x)")
    flags = ["--check", "--quick", "--intermediate", "--rename", "y=z"]
    source = rwc.model(CHAIN)
    report = rwc("apply", *flags, "-r", "wrong.rw", source, "-o", "out.onnx", status=1).stderr
    assert FIRST + "c: " in report
    assert "0 of 5 tensors" in rwc("apply", *flags, source, "-o", "out.onnx").stdout
    rwc("apply", *flags[3:], source, "-o", "plain.onnx")
    assert (rwc.folder / "out.onnx").read_bytes() == (rwc.folder / "plain.onnx").read_bytes()


def test_an_overflow_of_strict_float16_is_found(rwc):
    first = "g (float16[4] x) => (float16[4] y) { a = Abs(x)  y = Neg(a) }"
    second = first.replace("a = Abs(x)", "s = Mul(x, x)  a = Sqrt(s)")
    assert FIRST + "a: " in inside(rwc, first, second, "--strict-float16")
