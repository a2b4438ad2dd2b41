"""Finding packs, what their files see of each other, and the limits on rule files."""

import json
import os

import pytest

from support import ROOT, count_ops

TWO_NEGS = "g (float[2] x) => (float[2] y) { a = Neg(x) b = Neg(a) y = Relu(b) }"


def rule(name, where="true"):
    return f"rule {name} match Neg(Neg(x)) where {where} replace x\n"


def fires(rwc, *packs, env=None):
    flags = [word for pack in packs for word in ("-r", pack)]
    rwc("apply", *flags, rwc.model(TWO_NEGS), "-o", "out.onnx", env=env)
    return count_ops(rwc.folder / "out.onnx")["Neg"] == 0


def test_a_shipped_packs_helpers_are_private(rwc):
    rules = "use default\nrule r match y = Shape(_) replace rebuilt(y)"
    stderr = rwc("check", rwc.write("r.rw", rules), status=1).stderr
    assert "unknown function 'rebuilt'" in stderr
    assert "is private to its pack; copy it into yours" in stderr


def test_the_shipped_packs_can_be_used_together(rwc):
    uses = "".join(f"use {pack}\n" for pack in ("default", "contrib", "onnx", "ort", "qdq"))
    rwc.write("mine.rw", "fn plus(a, b) = a + b")
    rwc("check", rwc.write("r.rw", uses + 'use "mine.rw"\n' + rule("r", "plus(1, 1) == 2")))
    stderr = rwc("check", rwc.write("r.rw", uses + rule("r", "plus(1, 1) == 2")), status=1).stderr
    assert "unknown function 'plus'" in stderr


LIBRARY = """private define two = 2
             private fn is_two(n) = n == two
             private pattern negated(x) = Neg(x)
             fn is_even(n) = is_two(n)
             pattern twice_negated(x) = negated(negated(x))"""
USES_PRIVATE = "rule r match negated(negated(x)) where is_two(two) replace x"


@pytest.mark.parametrize("imported", ['"lib/a.rw"', '"lib"', "lib"])
def test_another_pack_sees_only_what_is_not_private(rwc, imported):
    env = {"RWC_PATH": "."}
    rwc.write("lib/a.rw", LIBRARY)
    rwc.write(
        "r.rw", f"use {imported} rule r match twice_negated(two) where is_even(2) replace two"
    )
    assert fires(rwc, "r.rw", env=env)
    rwc.write("r.rw", f"use {imported} {USES_PRIVATE}")
    stderr = rwc("check", "r.rw", status=1, env=env).stderr
    assert all(f"'{name}'" in stderr for name in ("negated", "is_two", "two"))
    assert "is private to its pack" in stderr


def test_the_files_of_a_pack_see_what_is_private_in_any_order_of_loading(rwc):
    rwc.write("lib/common/a.rw", LIBRARY)
    rwc.write("lib/b.rw", f'use "common/a.rw" {USES_PRIVATE}')
    rwc.write("first.rw", 'use "lib/common/a.rw"')
    assert fires(rwc, "lib")
    assert fires(rwc, "first.rw", "lib")
    found = rwc("find", "--count", "-r", "lib", "negated(x)", rwc.model(TWO_NEGS))
    assert int(found.stdout) == 2


def test_pack_rw_makes_a_folder_one_pack_however_it_is_loaded(rwc):
    rwc.write("packs/lib/common/a.rw", LIBRARY)
    rwc.write("packs/lib/b.rw", f'use "common/a.rw" {USES_PRIVATE}')
    assert "pack.rw" in rwc("check", "packs/lib/b.rw", status=1).stderr
    rwc.write("packs/lib/pack.rw", "")
    assert fires(rwc, "packs/lib/b.rw")
    rwc.write("packs/other.rw", f'use "lib" {USES_PRIVATE}')
    assert "packs/other.rw:1" in rwc("check", "packs", status=1).stderr


def test_a_private_name_hides_no_public_one(rwc):
    rwc.write("a.rw", "private define on = false")
    rwc.write("b.rw", "define on = true")
    assert fires(rwc, rwc.write("r.rw", 'use "a.rw" use "b.rw"\n' + rule("r", "on")))


def rules_run(rwc, *packs):
    flags = [word for pack in packs for word in ("-r", pack)]
    rwc("apply", *flags, rwc.model(TWO_NEGS), "-o", "out.onnx", "--report", "report.json")
    return [rule["name"] for rule in json.loads((rwc.folder / "report.json").read_text())["rules"]]


@pytest.mark.parametrize(
    ("excepted", "left"),
    [
        ("a_one", "a_two test b2"),
        ("a_*, test", "b2"),
        ("*_two,b?", "a_one test"),
        ('*2, "a_t*"', "a_one test"),
        ("inner.*", "a_two test b2"),
        ("*", ""),
    ],
)
def test_include_leaves_out_the_rules_that_except_names(rwc, excepted, left):
    rwc.write("inner.rw", rule("a_one"))
    rwc.write("lib.rw", 'include "inner.rw"\n' + "".join(map(rule, ["a_two", "test", "b2"])))
    rwc.write("r.rw", f'include "lib.rw" except {excepted}\n' + rule("own"))
    assert rules_run(rwc, "r.rw") == [*left.split(), "own"]


def test_a_rule_runs_once_if_any_include_leaves_it_in(rwc):
    rwc.write("lib.rw", "".join(map(rule, "abc")))
    rwc.write("mid.rw", 'include "lib.rw" except a')
    rwc.write("r.rw", 'include "mid.rw" except b')
    assert rules_run(rwc, "r.rw") == ["c"]
    assert rules_run(rwc, "r.rw", "mid.rw", "lib.rw") == ["c", "b", "a"]
    assert rules_run(rwc, "lib.rw", "r.rw") == ["a", "b", "c"]


def test_except_does_what_disable_does(rwc):
    rwc.write("r.rw", "include default except involution, fold_constants, conv_*")
    assert not fires(rwc, "r.rw")
    rwc.write("t.rw", 'test "t" with "r.rw" input x: float[2] output Relu(-(-x)) expect unchanged')
    assert "1 passed" in rwc("test", "t.rw").stdout
    listed = rwc("list", "r.rw").stdout
    assert "rule involution" not in listed
    assert "builtin merge_duplicates" in listed
    whole, part = rules_run(rwc, "default"), rules_run(rwc, "r.rw")
    gone = [
        name
        for name in whole
        if name in ("involution", "fold_constants") or name.startswith("conv_")
    ]
    assert len(gone) > 3
    assert part == [name for name in whole if name not in gone]
    assert len(rules_run(rwc, "r.rw", ROOT / "stdrules" / "default")) == len(whole)


def test_use_imports_and_include_also_runs(rwc):
    rwc.write("lib.rw", rule("r"))
    rwc.write("uses.rw", 'use "lib.rw"')
    rwc.write("includes.rw", 'include "lib.rw"')
    assert not fires(rwc, "uses.rw")
    assert fires(rwc, "includes.rw")


def test_a_name_is_found_on_the_search_path_and_never_in_the_current_folder(rwc):
    rwc.write("packs/default.rw", rule("r"))
    rwc.write("prelude.rw", "not a rule file")
    rwc.write("a.rw", "include prelude")
    assert fires(rwc, "default", env={"RWC_PATH": "nowhere::packs"})
    assert not fires(rwc, "a.rw", env={"RWC_PATH": ":"})


def test_a_rule_name_is_unique_in_its_own_folder(rwc):
    rwc.write("pack/one/a.rw", rule("r"))
    rwc.write("pack/two/a.rw", rule("r"))
    rwc("check", "pack")
    rwc.write("pack/two/b.rw", rule("r"))
    assert "pack/two/b.rw:1:6: error: rule 'r'" in rwc("check", "pack", status=1).stderr


def test_a_file_that_is_reached_twice_loads_once(rwc):
    rwc.write("pack/a.rw", 'include "../pack/b.rw"')
    rwc.write("pack/b.rw", rule("r") + "define a = oops")
    (rwc.folder / "pack" / "c.rw").symlink_to("b.rw")
    assert rwc("check", "pack", "./pack/b.rw", status=1).stderr.count("error:") == 1


def test_files_of_a_folder_see_each_other_only_through_use(rwc):
    rwc.write("pack/common.rw", "define on = true")
    rwc.write("pack/rules.rw", rule("r", "on"))
    assert "add 'use \"common.rw\"'" in rwc("check", "pack", status=1).stderr
    rwc.write("outside.rw", 'use "pack"\n' + rule("s", "on"))
    rwc.write("pack/rules.rw", 'use "common.rw"\n' + rule("r", "on"))
    assert fires(rwc, "outside.rw")


def test_imports_are_not_passed_on(rwc):
    rwc.write("far.rw", "define on = true")
    rwc.write("near.rw", 'use "far.rw"')
    rwc.write("a.rw", 'use "near.rw"\n' + rule("r", "on"))
    assert "unknown variable 'on'" in rwc("check", "a.rw", status=1).stderr


def test_the_nearer_name_wins_and_a_tie_is_an_error(rwc):
    rwc.write("yes.rw", "define on = true fn is_float(x) = false")
    rwc.write("no.rw", "define on = false")
    both = 'use "yes.rw" use "no.rw"\n' + rule("r", "on and not is_float(x)")
    rwc.write("a.rw", both)
    assert "'on' is ambiguous" in rwc("check", "a.rw", status=1).stderr
    rwc.write("a.rw", both + "define on = true")
    assert fires(rwc, "a.rw")


def test_an_import_cycle_is_an_error(rwc):
    rwc.write("a.rw", 'include "b.rw"')
    rwc.write("b.rw", 'use "a.rw"')
    assert "b.rw:1:5: error: imports form a cycle" in rwc("check", "a.rw", status=1).stderr


def test_a_pack_that_cannot_be_read_is_named(rwc):
    rwc.write("empty/notes.txt", "")
    rwc.write("loop/a.rw", "")
    (rwc.folder / "loop" / "again").symlink_to(".")
    rwc.write("deep/" + "d/" * 40 + "a.rw", "")
    rwc.write("large.rw", "#" * (8 << 20) + "\n")
    for pack, message in {
        "missing.rw": "can't read missing.rw",
        "defalt": "did you mean 'default'?",
        "empty": "empty holds no .rw files",
        "loop": "loop/again is a link to a folder that holds it",
        "deep": "is more than 32 folders deep",
        "large.rw": "the limit is 8 MB",
    }.items():
        assert message in rwc("check", pack, status=3).stderr


def test_an_import_does_not_wait_on_a_pipe(rwc):
    os.mkfifo(rwc.folder / "pipe.rw")
    rwc.write("a.rw", 'use "pipe.rw"')
    assert "pipe.rw is not a regular file" in rwc("check", "a.rw", status=1).stderr


def test_imports_nest_to_a_limit(rwc):
    for i in range(100):
        rwc.write(f"f{i}.rw", f'use "f{i + 1}.rw"' if i < 99 else "")
    assert "more than 64 files deep" in rwc("check", "f0.rw", status=1).stderr
    rwc("check", "f40.rw")


def test_files_load_up_to_a_limit(rwc):
    for i in range(10_001):
        rwc.write(f"many/{i}.rw", "")
    assert "at most 10000 rule files" in rwc("check", "many", status=3, capped=True).stderr


def chain(template, count):
    return "\n".join(template.format(i=i, next=i + 1) for i in range(count)) + "\n"


NESTS = "nests more than 200 levels deep"
PAST_LIMITS = {
    "brackets": ("define a = " + "(" * 100_000 + "1" + ")" * 100_000, NESTS),
    "lists": ("define a = " + "[" * 201 + "1" + "]" * 201, NESTS),
    "calls": ("rule r match " + "Relu(" * 201 + "x" + ")" * 201 + " replace x", NESTS),
    "sum": ("define a = 1" + " + 1" * 100_000, NESTS),
    "signs": ("fn f(x) = " + "not " * 100_000 + "x", NESTS),
    "indexing": ("fn f(x) = x" + "[0]" * 100_000, NESTS),
    "fn_chain": (chain("fn f{i}(x) = f{next}(x)", 20_000) + "fn f20000(x) = x", "1000 levels"),
    "define_chain": ("define d0 = 1\n" + chain("define d{next} = d{i}", 20_000), "1000 levels"),
    "for_range": ("rule r for n in range(1000000000000) match x * n replace x", "expanding 'r'"),
    "for_doubling": (
        chain("define d{i} = d{next} + d{next}", 60)
        + "define d60 = [1] rule r for n in d0 match x * n replace x",
        "expanding 'r'",
    ),
    "for_copies": (
        "rule r for n in range(4000) match x where n in [" + "1, " * 1000 + "] replace Neg(x)",
        "expanding 'r'",
    ),
    "variables": (
        "rule r match x\n" + chain("let _v{i} = 1", 5000) + "replace x",
        "4096 variables",
    ),
    "for_entries": ("rule r for n in range(5000) match x * n replace x", "4096"),
    "attributes": (
        'domain d = "d" version 1 op d::Op(x' + chain(", a{i}: int", 65) + ")",
        "at most 64 attributes",
    ),
    "imports": ("use prelude\n" * 300, "at most 256 imports"),
    "errors": (chain("define d{i} = oops{i}", 2000), "only the first 500 errors"),
    "garbage": ("$ " * 500_000, "only the first 500 errors"),
    "pattern_doubling": (
        chain("pattern p{i}(x) = p{next}(x) + p{next}(x)", 60)
        + "pattern p60(x) = x rule r match p0(x) replace x",
        "'r' is too large",
    ),
}

WITHIN_LIMITS = {
    "nesting": "define a = " + "[" * 200 + "1" + "]" * 200,
    "fn_chain": chain("fn f{i}(x) = f{next}(x)", 490) + "fn f490(x) = x",
    "fn_doubling": chain("fn f{i}(x) = [f{next}([x]), f{next}(x)]", 100) + "fn f100(x) = x",
    "long_list": "define a = [" + "1, " * 50_000 + "]",
    "alternatives": "rule r match " + "Neg(x) | " * 2000 + "Relu(x) replace x",
    "many_rules": chain("define d{i} = {i} " + rule("r{i}", "rank(x) == d{i}"), 10_000),
}


@pytest.mark.parametrize("case", PAST_LIMITS)
def test_past_a_limit_is_an_error(rwc, case):
    text, message = PAST_LIMITS[case]
    assert message in rwc("check", rwc.write("a.rw", text), status=1, capped=True).stderr


@pytest.mark.parametrize("case", WITHIN_LIMITS)
def test_within_the_limits_is_accepted(rwc, case):
    assert rwc("check", rwc.write("a.rw", WITHIN_LIMITS[case]), capped=True).stderr == ""
