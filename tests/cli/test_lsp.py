"""What an editor gets from `rwc lsp`. ‸ marks the cursor. test_lsp_protocol.py has the wire."""

import json
import re
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest
from lsprotocol import types

from editor import CURSOR, Editor, covered, edited
from support import ROOT
from test_manual import patched


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    (folder / "packs").mkdir()
    (folder / "packs" / "mine.rw").write_text("## Found by name.\nfn searched(x) = x\n")
    return folder


@pytest.fixture(scope="module")
def session(home):
    editor = Editor("visual-studio-code", XDG_CACHE_HOME=str(home), RWC_PATH=str(home / "packs"))
    yield editor
    editor.quit()


@pytest.fixture
def editor(session):
    yield session
    session.close_all()
    assert not any(session.client.diagnostics.values()), "closing leaves no diagnostic behind"


@pytest.fixture
def write(editor, tmp_path):
    return lambda text, name="a.rw": editor.write((tmp_path / name).as_uri(), text)


def path_of(location):
    return Path(unquote(urlparse(location.uri).path))


def rule(match="Neg(Neg(x))", where="", replace="x"):
    return f"rule r\n  match   {match}\n{where and f'  where   {where}'}\n  replace {replace}\n"


# Diagnostics

BAD_FILES = sorted((ROOT / "tests" / "language" / "errors").glob("*.rw"))


def test_the_findings_are_those_of_check(rwc, editor):
    assert len(BAD_FILES) >= 5
    for path in BAD_FILES:
        printed = json.loads(rwc("check", "--strict", "--format", "json", path, status=1).stdout)[
            "diagnostics"
        ]
        expected = [
            (each["severity"], each["line"], each["message"], each["help"])
            for each in printed
            if each["file"] == str(path)
        ]
        document = editor.write(path.as_uri(), path.read_bytes().decode())
        assert expected == [
            (found.severity.name.lower(), found.range.start.line + 1, message, advice or None)
            for found in document.diagnostics
            for message, _, advice in [found.message.partition("\nhelp: ")]
        ]
        document.close()


def test_diagnostics_follow_the_buffer_and_include_lint(rwc, write):
    rwc.write("a.rw", "what is saved")
    assert write(rule()).messages == []
    (found,) = write(rule("Relu(x)", replace="Relu(Relu(x))")).diagnostics
    assert found.severity == types.DiagnosticSeverity.Warning
    assert "its own result" in found.message
    assert write(rule()).messages == []


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_positions_count_utf16_with_any_line_ending(write, mark, ending):
    text = 'define s = ["é😀中", Rleu]\n# 😀\u2028\nfn f(x) = ["😀😀", ‸rank(x), sise(x)]'
    document = write(mark + text.replace("\n", ending))
    assert [covered(document.text, found.range) for found in document.diagnostics] == [
        "Rleu",
        "sise",
    ]
    assert document.fixed() == document.text.replace("Rleu", "Relu")
    assert "rank(x)" in document.hover()
    assert [covered(document.text, each.selection_range) for each in document.symbols()] == [
        "s",
        "f",
    ]


def test_changes_of_ranges_apply_in_order(write):
    document = write("# 😀\r\nfn f(x) = rank(x)")

    def change(line, start, end, text):
        span = types.Range(types.Position(line, start), types.Position(line, end))
        return types.TextDocumentContentChangePartial(span, text)

    document.change(
        change(0, 4, 999, "\nfn g(y) = y"), change(2, 15, 16, "z"), change(9, 0, 0, " + 1")
    )
    assert [found.range.start for found in document.diagnostics] == [types.Position(2, 15)]
    assert [each.name for each in document.symbols()] == ["g", "f"]


COMMON = "## Twice.\nprivate pattern negated(x) = Neg(Neg(x))\n"
USER = 'use "common.rw"\n' + rule("negated(x)")


def test_an_unsaved_file_counts_for_the_others_of_its_pack(rwc, write, editor):
    files = {
        "pack.rw": "",
        "common.rw": COMMON,
        "open.rw": USER,
        "shut é%20#.rw": USER.replace(" r\n", " s\n"),
    }
    shut = [rwc.write(f"my pack/{name}", text) for name, text in files.items()][-1].as_uri()
    user = write(USER, "my pack/open.rw")
    common = write(COMMON, "my pack/common.rw")
    assert user.messages == editor.messages(shut) == []
    common.write(COMMON.replace("negated", "negates"))
    assert (
        user.messages
        == editor.messages(shut)
        == ["unknown pattern 'negated'\nhelp: did you mean 'negates'?"]
    )
    assert len(editor.write(shut, files["shut é%20#.rw"]).messages) == 1
    common.close()
    assert user.messages == editor.messages(shut) == []


def test_files_that_were_never_saved_import_each_other(rwc, write):
    rwc.write("pack.rw", "")
    user = write(USER)
    assert "can't read" in user.messages[0]
    common = write(COMMON, "common.rw")
    assert user.messages == []
    assert "declared twice" in write(rule(), "b.rw").messages[0]
    user.write(USER.replace("negated", "nega‸ted"))
    assert [each.uri for each in user.definitions()] == [common.uri]


def test_a_change_on_disk_is_seen(rwc, write, editor):
    path = rwc.write("lib/common.rw", "fn f(x) = y")
    document = write('use "lib/../lib/common.rw"\n')
    assert "unknown variable 'y'" in editor.messages(path.as_uri())[0]
    path.unlink()
    event = types.FileEvent(path.as_uri(), types.FileChangeType.Deleted)
    editor.tell("workspace_did_change_watched_files", types.DidChangeWatchedFilesParams([event]))
    assert editor.messages(path.as_uri()) == []
    assert "can't read" in document.messages[0]


def test_a_buffer_counts_under_any_link_to_its_file(rwc, write, tmp_path):
    rwc.write("real/common.rw", "")
    (tmp_path / "link").symlink_to("real")
    user = write(USER, "real/a.rw")
    write(COMMON.replace("private ", ""), "link/common.rw")
    assert user.messages == []


def test_a_folder_that_does_not_load_is_named_and_the_file_still_checked(rwc, write, tmp_path):
    rwc.write("pack.rw", "")
    (tmp_path / "gone.rw").symlink_to("nowhere")
    first, second = write(rule("Rleu(x)")).messages
    assert "gone.rw" in first
    assert "Rleu" in second


@pytest.mark.parametrize(
    "uri", ["untitled:Untitled-1", "file:///no/such/folder/a.rw", "vfs://x/%00"]
)
def test_a_buffer_needs_no_file(editor, uri):
    document = editor.write(uri, "use mine\nfn f(x) = sear‸ched(y)")
    assert "unknown variable 'y'" in document.messages[0]
    assert "Found by name." in document.hover()


# Quick fixes


@pytest.mark.parametrize(
    "text",
    [
        rule("«Rleu→Relu»(x)"),
        rule("Softmax(x, «axes→axis»=1)"),
        rule("Neg(Neg(scale))", replace="( «scael→scale» )"),
        rule("Neg(x: «float32→float»)"),
        rule("Cast(x, to=«half→float16»)"),
        rule("x * «y→_y»"),
        rule(where="«ndim→rank»(x) == 2"),
        rule(where="rank(x) «=→==» 2"),
        rule(where="rank(x)>1«&&→ and »size(x)>1"),
        rule(where="«!→not »is_const(x)"),
        rule(replace="x«;→»"),
        rule(replace="x«)→»"),
        rule(replace="x «//→#» the same"),
        rule().replace("match", "«mach→match»"),
        rule().replace("rule", "«private →»rule"),
        rule().replace("rule r", "rule r in «simplfy→simplify»"),
        "use «contirb→contrib»\n",
        'use «"contrib"→contrib»\n',
        'use «other→"other.rw"»\n',
        "use contrib\n" + rule("«ms::Gleu→ms::Gelu»(x)"),
        "use contrib\n" + rule("«MS→ms»::Gelu(x)"),
        "use contrib\n" + rule("«FastGelu→ms::FastGelu»(x)"),
        "use contrib\n" + rule("«ms::Relu→Relu»(x)"),
        'test "t" with default.«fold_constant→fold_constants» input x: float output x expect x',
        "## The pack.\n\n«→use contrib\n\n»## The rule.\n" + rule("ms::Gelu(x)"),
        '«→use "other.rw"\r\n»use "between.rw"\r\nfn g(x) = helper(x)\r\n',
    ],
)
def test_a_quick_fix_does_what_the_help_says(rwc, write, text):
    rwc.write("other.rw", "fn helper(x) = x")
    rwc.write("between.rw", 'use "other.rw"')
    before, after = (re.sub("«(.*?)→(.*?)»", side, text, flags=re.S) for side in (r"\1", r"\2"))
    assert write(before).fixed() == after
    assert write(after).messages == []


def test_only_fixes_at_the_range_and_of_the_kind_are_offered(write):
    document = write(rule("Rleu(x)", "rank(x, 1) > 1"))
    fixable, other = document.diagnostics
    assert [action.title for action in document.actions(fixable.range)] == ["Change to 'Relu'"]
    assert not document.actions(other.range)
    assert not document.actions(fixable.range, only=[types.CodeActionKind.Refactor])


# Hover and definition

DECLARATIONS = """\
use contrib
## Our kernels.
domain acme = "com.acme" version 1
## Scales x*y*z.
op acme::Scale(x, bias?, by: float = 1.5, mode?: string)
## How wide.
param width = 4
## A function.
fn both(x) = rank(x)
## A pattern.
pattern both(x) = Neg(x)
pattern both(x) = Abs(x)
"""


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("match Soft‸max(x)", "Softmax(input, axis: int = -1) -> output"),
        ("match Softmax‸(x, ", "`input`, `output`: float, float16, double, bfloat16"),
        ("match ‸Concat(", "Concat(*inputs, axis: int)"),
        ("match Conv(x, w, gr‸oup=", "group: int = 1"),
        ("for Act in [Elu, Selu] match Act(x, al‸pha=", "alpha: float = 1"),
        ("match acme::Sc‸ale(x)", "op acme::Scale(x, bias?, by: float = 1.5, mode?: string)"),
        ("match acme::Sc‸ale(x", r"Scales x\*y\*z."),
        ("match ac‸me::", "Our kernels."),
        ("match ms::Fast‸Gelu(x)", "in the pack `contrib`"),
        ("match bo‸th(x) where both(x)", "A pattern."),
        ("match both(x) where bo‸th(x) >", "A function."),
        ("match x where wid‸th", "param width = 4\n```\n\nHow wide."),
        ("match x * num‸ber(n)", "A constant that acts as the plain number n"),
        ("match x where is_‸float(x)", "Whether a tensor holds float16"),
        ("match x let rank = 1 where ra‸nk(x) == rank", "The number of axes"),
        ("match Transpose(x, perm=p) where len(‸p) > 1 replace x", "holds a list of numbers"),
        ("match Neg(x) replace x\nuse ro‸ws", "pack rows"),
    ],
)
def test_hover(write, text, shown):
    assert shown in write(f"{DECLARATIONS}rule r {text}").hover()


@pytest.mark.parametrize(
    "text",
    [
        "match Relu(x) # Re‸lu",
        'match x where name(x) == "Re‸lu"',
        "ma‸tch x",
        "match No‸pe(x)",
        "‸",
    ],
)
def test_no_hover_or_definition(write, text):
    document = write(f"rule r {text}")
    assert document.hover() is None
    assert document.definitions() is None


def test_every_function_and_operator_is_offered_with_its_signature(write):
    details = {item.label: item.detail for item in write("fn f(x) = ‸").completions()}
    functions = re.findall(r"^    X\((\w+), \d", (ROOT / "src/value/functions.h").read_text(), re.M)
    assert len(functions) > 60
    for name in [*functions, "Abs", "Conv", "Xor", "surely"]:
        assert f"{name}(" in details[name]


@pytest.mark.parametrize(
    "text",
    [
        "rule r match Add(«x», y) replace ‸x",
        "rule r match Add(«x», y) where rank(‸x",
        "rule r match Add(«x», Mul(‸x, \nrule s match x",
        "rule r match x where all([‸x > 1 for «x» in shape(x)]) replace x",
        "rule r match «x» where all([x > 1 for x in shape(‸x)]) replace x",
        "rule r for «Act» in [Relu] match A‸ct(x) replace x",
        "rule r match any «Op»(x) replace O‸p(x)",
        "fn f(a, «b») = ‸b\nfn g(b) = b",
        "fn f(x) = ‸g(x)\nfn «g»(x) = x\npattern g(x) = x",
        "rule r match ‸g(x)\npattern «g»(x) = Neg(x)\npattern «g»(x) = Abs(x)",
        "define «limit» = 1\nrule r match Mul(x, li‸mit) replace x",
        'domain a = "a"\nop «a::B»(x, by: int)\nrule r match a::‸B(x, by=1',
        'domain a = "a"\nop a::B(x, «by»: int)\nrule r match a::B(x, ‸by=1',
        'rule «r» match x\nrule s match x\ntest "t" with s, ‸r',
        'target «npu» accept _\ntest "t" with n‸pu',
        'param «p» = 1\nrule r match x\ntest "t" set ‸p = 2',
        'test "t" input «input»: float[N] output in‸put expect unchanged',
        'test "t" input x: float[«N»], y: float[‸N]',
        "target t accept Neg(x) where rank(x) > 1 reject Abs(«x») where rank(‸x) > 1",
    ],
)
def test_definition_in_the_file(write, text):
    document = write(re.sub("[«»]", "", text))
    marked = document.text
    for location in reversed(document.definitions()):
        assert location.uri == document.uri
        marked = edited(
            marked, [types.TextEdit(location.range, f"«{covered(marked, location.range)}»")]
        )
    assert marked == text.replace(CURSOR, "")


def test_definition_in_a_file_that_is_not_open(rwc, write):
    text = "fn other(x) = x  fn helper(x) = x\r\n"
    path = rwc.write("my lib/é.rw", "\ufeff" + text)
    (location,) = write('use "my lib"\nfn f(x) = hel‸per(x)').definitions()
    assert (location.uri, covered(text, location.range)) == (path.as_uri(), "helper")
    assert path_of(write('use "my‸ lib"').definitions()[0]) == path


@pytest.mark.parametrize(
    ("text", "file", "name"),
    [
        ("use contrib rule r match ms::Fast‸Gelu(x)", "stdrules/contrib/gelu.rw", "ms::FastGelu"),
        ("fn f(x) = is_‸float(x)", "stdrules/prelude.rw", "is_float"),
        ("use con‸trib", "stdrules/contrib/pack.rw", ""),
    ],
)
def test_a_shipped_definition_is_shown_in_a_copy_that_checks(write, editor, home, text, file, name):
    (location,) = write(text).definitions()
    copy = path_of(location)
    assert copy.is_relative_to(home / "rwc")
    assert copy.read_text() == (ROOT / file).read_text()
    assert covered(copy.read_text(), location.range) == name
    assert copy.stat().st_mode & 0o222 == 0
    assert editor.write(location.uri, copy.read_text()).messages == []
    copy.unlink()
    copy.write_text("spoiled")
    write(text).definitions()
    assert copy.read_text() == (ROOT / file).read_text()


# Completion


@pytest.mark.parametrize(
    ("text", "first", "present", "absent"),
    [
        ("rule r match ‸", "width", "Relu both number ms::Gelu acme::Scale const", "rank plus"),
        ("rule r match Softmax(x, ‸", "axis", "x Relu", ""),
        ("rule r match Gemm(a, b, alpha=1, ‸, transB=1)", "beta transA a b", "", "alpha transB"),
        (
            "rule r match Gemm(Softmax(a, axis=1), [1, 2], be‸\n replace a",
            "alpha beta",
            "",
            "axis be",
        ),
        ("rule r match Gemm(Softmax(a, ‸), b)", "axis", "", "alpha"),
        ("rule r match Softmax(x, axis=‸", "x", "", "axis"),
        ("rule r match x replace acme::Scale(x, ‸\n\nrule s match y", "by mode x", "", "y"),
        ("rule r match Cast(x, to=‸", "bfloat16 bool", "float x", ""),
        ("rule r match acme::‸", "Scale", "", "Relu Gelu"),
        ("rule r match ms::Ge‸(x)", "", "Gelu FusedMatMul", "Relu Scale ms::Gelu"),
        ("rule r match ml::‸", "", "Binarizer", "Relu"),
        (
            "rule r match Add(x, const y: float[n]) let z = 1 where ‸ let w = 2",
            "n x y z",
            "rank both",
            "w number",
        ),
        ("rule r match x where all([‸ for d in shape(x)])", "d x", "", ""),
        ("rule r match x where all([d > 1 for d in shape(x)]) and ‸", "x", "", "d"),
        ("rule r for A, B in pairs match ‸", "A B", "", ""),
        ("fn f(first, second) = ‸", "first second", "is_float float_types", ""),
        ("op acme::T(a, k: int) requires ‸", "a k", "", "int"),
        ('test "t" input x: float[N] let h = x output h expect ‸', "N x", "unchanged", "h"),
        ('test "t" input x: ‸', "", "float int64", "Relu"),
        ('rule mine match x test "t" with ‸', "mine", "default", "Relu"),
        ('test "t" with default.‸', "", "fold_constants", "default"),
        ('test "t" set ‸', "", "width min_ort_version", "Relu"),
        ("rule r ‸", "", "exact rounds match", "Relu"),
        ("rule r in ‸", "finish fuse lower prepare simplify", "", "Relu"),
        ("rule r\n  match Neg(x)\n  wh‸", "", "where replace", "Relu exact"),
        ("use ‸", "", "contrib ort", "Relu"),
        ("builtin ‸", "", "fold_constants", "Relu"),
    ],
)
def test_completion(write, text, first, present, absent):
    labels = write(DECLARATIONS + text).labels()
    assert labels[: len(first.split())] == first.split()
    assert set(present.split()) <= set(labels)
    assert not set(absent.split()) & set(labels)
    assert len(labels) == len(set(labels))


@pytest.mark.parametrize(
    "text", ["rule ‸", "# Re‸", 'test "Re‸"', 'define s = "Re‸', "fn f(‸", "define n = 1‸"]
)
def test_no_completion(write, text):
    assert write(text).labels() == []


def test_an_attribute_comes_with_its_sign_and_one_colon_offers_nothing(write):
    assert write("rule r match Softmax(x, ‸").completions()[0].insert_text == "axis="
    assert write("rule r match Softmax(x, ax‸=1)").completions()[0].insert_text is None
    colon = types.CompletionContext(types.CompletionTriggerKind.TriggerCharacter, ":")
    assert not write("rule r match ml:‸").completions(colon)
    assert write("rule r match ml::‸").completions(colon)


# Symbols and formatting


def test_symbols_survive_errors(write):
    document = write(
        DECLARATIONS + 'rule broken\n  match Neg(\n\ntest " "\nrule 1\ntest "last" output 1'
    )
    symbols = document.symbols()
    assert [f"{each.detail} {each.name}" for each in symbols] == [
        *(
            "domain acme",
            "op acme::Scale",
            "param width",
            "fn both",
            "pattern both",
            "pattern both",
        ),
        *("rule broken", "test last"),
    ]
    assert covered(document.text, symbols[-2].range) == "rule broken\n  match Neg("


@pytest.mark.parametrize(
    "text",
    [
        "define a = 1\ndefine b =  [1,2] # 😀 \ufffd\ndefine c = 3\n",
        "\ufeffrule r match Neg(Neg(x))\r\n\treplace x",
        "define a = 1\r\ndefine b = 2\n",
        "define a = 1\n\n\n\n\ndefine b = 2\n\n\n",
    ],
)
def test_formatting_gives_what_fmt_does(rwc, write, text):
    formatted = rwc("fmt", "-", stdin=text).stdout
    assert edited(text, write(text).format_edits()) == formatted != text
    assert write(formatted).format_edits() == []


def test_formatting_leaves_a_syntax_error_alone(write):
    assert write("rule   r match Neg(").format_edits() == []


# The tutorial


def test_the_tutorial_says_what_the_editor_shows(write):
    page = (ROOT / "docs" / "tutorial.md").read_text()
    text = re.search(r"```rw file=acme.rw\n(.*?)```", page, re.S)[1]
    assert write(text).messages == []
    assert write(text).format_edits() == []
    table = page.partition("| The editor says |")[2].partition("\n\n")[0]
    slips = [re.findall("`(.*?)`", row) for row in table.splitlines()[2:]]
    assert len(slips) == 4
    for number, (right, wrong, *said) in enumerate(slips):
        assert text.count(right) == 1
        document = write(text.replace(right, wrong))
        (message,) = document.messages
        assert all(words in message for words in said)
        assert number >= 2 or document.fixed() == text

    def at(before, after):
        return write(text.replace(before + after, before + CURSOR + after, 1))

    assert "ReduceMean(data, axes?, keepdims: int = 1" in at("Reduce", "Mean").hover()
    assert "Divides x by its root mean square" in at("replace acme::", "RmsNorm").hover()
    assert "acts as the plain number" in at("num", "ber(").hover()
    assert path_of(at("num", "ber(").definitions()[0]).name == "prelude.rw"
    typing = write(text.replace("scale, epsilon=eps)", "scale, ‸"))
    assert typing.labels()[:4] == ["epsilon", "eps", "scale", "x"]

    for kind, block in re.findall(
        r"^```(diff file|rw append)=acme.rw\n(.*?)^```", page, re.S | re.M
    ):
        text = patched(text, block) if kind == "diff file" else f"{text}\n{block}"
        assert write(text).messages == []
    assert len(write(text).symbols()) == 7
