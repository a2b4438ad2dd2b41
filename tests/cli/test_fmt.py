"""`rwc fmt`: its layout, that it keeps comments and meaning, and how it treats files."""

import json
import random
import re
import shutil

import pytest

from support import ROOT
from test_check import SPELLINGS

UNTIDY = "rule r match Relu( Relu(x) ) replace Relu(x)"
TIDY = "rule r\n  match   Relu(Relu(x))\n  replace Relu(x)\n"

# Each pair is a source and its layout.
LAYOUTS = {
    "empty": ("\n \n", ""),
    "only_comments": ("\n  # a  \n\n\n\t#b", "# a\n\n#b\n"),
    "signs": (
        "define a=[- 1,b- -c,* d,(e) [ 1 : - 1 ],f ( ** g,h = - 2,),i[ : ]??0,not(j)]",
        "define a = [-1, b - -c, *d, (e)[1:-1], f(**g, h=-2,), i[:] ?? 0, not (j)]\n",
    ),
    "patterns": (
        "pattern p (x)=y@any Op (x ? :float [ _ ,* _ ],~ 1,const w:[ ],k=(1|2) ?)|a :: B",
        "pattern p(x) = y @ any Op(x?: float[_, *_], ~1, const w: [], k=(1 | 2)?) | a::B\n",
    ),
    "keywords_as_names": (
        'test "t" input input:float [ ?,? ] within[0,1],output:bool output(input) expect output',
        'test "t"\n  input   input: float[?, ?] within [0, 1], output: bool\n'
        "  output  (input)\n  expect  output\n",
    ),
    "globs": (
        "include default\nexcept conv_*,*_noop",
        "include default\n    except conv_*, *_noop\n",
    ),
    "op": (
        "op a::B (x,k:int=1)\n->y,z? if x requires k>0 means x,x",
        "op a::B(x, k: int = 1)\n    -> y, z? if x\n  requires k > 0\n  means    x, x\n",
    ),
    "target": (
        'target t accept A where a\n\n\nreject B\nwhere b\nand c\nbecause "d"',
        "target t\n  accept  A where a\n\n  reject  B\n          where b\n            and c\n"
        '          because "d"\n',
    ),
    "breaks_cross_operators": (
        "fn f(a\n,b)\n=a or\nb and\nnot\nc",
        "fn f(a,\n     b) =\n  a\n  or b\n     and not c\n",
    ),
    "branches": (
        "rule r replace\nif a then\nb else\nif c then d\nelse e",
        "rule r\n  replace if a\n          then b\n          else if c then d\n          else e\n",
    ),
    "alternatives": (
        "rule r match A\n|B match y = C |\nD",
        "rule r\n  match   A\n        | B\n  match   y = C\n            | D\n",
    ),
    "brackets": (
        "define a = [\n1,\n# two\n2,\n# end\n]\ndefine b = [1,\n2\n]",
        "define a = [\n  1,\n  # two\n  2,\n  # end\n]\ndefine b = [1,\n            2]\n",
    ),
    "blank_lines": (
        "use a\nuse b\n\n\n\nparam c = 1\n## Doc.\nrule r\n\nmatch x\n\nreplace x\nuse d",
        "use a\nuse b\n\nparam c = 1\n\n## Doc.\nrule r\n  match   x\n  replace x\n\nuse d\n",
    ),
    "comments": (
        "rule r#a\n#b\nmatch F(x,#c\ny)\n#where d\n\n     #e\nrule s\n#f",
        "rule r  #a\n  #b\n  match   F(x,  #c\n            y)\n  #where d\n\n#e\nrule s\n#f\n",
    ),
    "a_comment_holds_its_break": (
        "fn f(a) =\na or # why\nb",
        "fn f(a) =\n  a or  # why\n  b\n",
    ),
    "the_outermost_operator_breaks": (
        f"rule r where f({'a' * 50}, b) or f({'c' * 50}, d) and e",
        f"rule r\n  where   f({'a' * 50}, b)\n          or f({'c' * 50}, d) and e\n",
    ),
    "a_broken_list_is_refilled": (
        f"rule r replace F({'a' * 60}, {'b' * 60},\nc,\nd)",
        f"rule r\n  replace F({'a' * 60},\n            {'b' * 60}, c,\n            d)\n",
    ),
    "width_is_in_characters": (f'define a = ["{"é" * 102}", 1]',) * 2,
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_layout(rwc, name):
    source, layout = LAYOUTS[name]
    formatted = rwc("fmt", "-", stdin=source).stdout
    assert formatted.splitlines() == layout.splitlines()
    rwc("fmt", "--check", "-", stdin=formatted)


# ---- The shipped packs, scrambled ----

TOKEN = re.compile(
    r'#.*|"(?:[^"\\]|\\.)*"|(?:\d+\.\d*|\.\d+|\d+)(?:[eE][+-]?\d+)?|\w+|::|->|\?\?|\*\*|//|[=!<>]=|\S'
)
FOLDERS = ["stdrules", "rules.d", "examples"]


def shipped_files():
    return {
        path.relative_to(ROOT): path.read_text(encoding="utf-8")
        for folder in FOLDERS
        for path in sorted((ROOT / folder).rglob("*.rw"))
    }


def words_of(line):
    """A glob after `except` is one token, so such a line is split only at its spaces."""
    return line.split() if re.match(r"include .* except ", line) else TOKEN.findall(line)


def respaced(text, chance):
    """The same lines with other spaces, and more blank lines where there is one."""
    spaces = [" ", "  ", "\t", "     "]
    lines = []
    for line in text.splitlines():
        words = words_of(line)
        gaps = chance.choices(spaces, k=len(words))
        spaced = "".join(gap + word for gap, word in zip(gaps, words, strict=True))
        lines.append(
            spaced[1:] + chance.choice(["", " \t"]) if words else " \n" * chance.randrange(3)
        )
    return "\n".join(lines)


def scrambled(text, chance, comment_rate):
    """Any space, line break or new comment in any gap."""
    parts = []
    for word in (word for line in text.splitlines() for word in words_of(line)):
        if chance.random() < comment_rate:
            parts.append(chance.choice(["", "\n", "\n\n"]) + f"# note {len(parts)}\n")
        parts += [
            word,
            "\n" if word[0] == "#" else chance.choice(" \t  \n" if comment_rate else " "),
        ]
    return "".join(parts)


def comments_in(text):
    return [word.rstrip() for word in TOKEN.findall(text) if word[0] == "#"]


def bytecode(rwc, pack):
    """Without the places and the source text that it quotes."""
    return re.sub(r" +# .*", "", rwc("disasm", pack).stdout)


def test_other_spacing_gives_the_shipped_packs_back(rwc):
    chance = random.Random(1)
    files = shipped_files()
    for path, text in files.items():
        rwc.write(path, respaced(text, chance))
    rwc("fmt", *FOLDERS)
    for path, text in files.items():
        assert (rwc.folder / path).read_text(encoding="utf-8") == text, path


@pytest.mark.parametrize("comment_rate", [0, 0.05, 1])
def test_scrambled_packs_keep_their_comments_and_meaning(rwc, comment_rate):
    chance = random.Random(2)
    packs = ["stdrules/contrib", "stdrules/fp16", "rules.d/tract", "rules.d/tinyml", "examples/npu"]
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, rwc.folder / folder)
    before = [bytecode(rwc, f"./{pack}") for pack in packs]
    files = {
        path: scrambled(text, chance, comment_rate)
        for path, text in shipped_files().items()
        if comment_rate < 1 or str(path.parent) in packs
    }
    for path, text in files.items():
        rwc.write(path, text)
    rwc("fmt", *FOLDERS)
    rwc("fmt", "--check", *FOLDERS)
    for path, text in files.items():
        assert comments_in((rwc.folder / path).read_text(encoding="utf-8")) == comments_in(text)
    assert [bytecode(rwc, f"./{pack}") for pack in packs] == before


def test_doc_comments_document_what_they_did(rwc):
    source = (
        "##  \n\n  ## Pack. \n\n\n## One.\n\f\n## Two.\t\nparam a = 1 ## No doc.\n## Three.\n"
        + UNTIDY
    )
    rwc.write("a.rw", source)
    before = rwc("list", "a.rw").stdout
    rwc("fmt", "a.rw")
    assert rwc("list", "a.rw").stdout == before
    assert re.findall(r"[A-Z]\w+\.", before) == ["Pack.", "Two.", "Three."]


def test_show_prints_a_formatted_test(rwc):
    inputs = [f"a_rather_long_name_{i}" for i in range(9)]
    declared = ", ".join(f"float[2] {name}" for name in inputs)
    model = rwc.model(f"g ({declared}) => (float[2] y) {{ y = Sum({', '.join(inputs)}) }}")
    for path in [model, ROOT / "examples" / "convnet.onnx"]:
        rwc("fmt", "--check", "-", stdin=rwc("show", "--test", path).stdout)


def test_a_long_list_on_one_line_is_filled(rwc):
    lines = rwc("fmt", "-", stdin=f"define a = [{'1,' * 200_000}]").stdout.splitlines()
    assert all(117 <= len(line) <= 120 for line in lines[1:-1])
    assert "".join(lines).count("1") == 200_000


def test_a_result_that_would_be_too_large_to_load_is_refused(rwc):
    source = f"define {'a' * 100} = [1,\n" + "1,\n" * 90_000 + "]"
    path = rwc.write("a.rw", source.replace("1,\n", "1, #\n"))
    before = path.read_bytes()
    assert "would be too large" in rwc("fmt", "a.rw", status=1).stderr
    assert path.read_bytes() == before


# ---- Files ----


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_files_as_people_save_them(rwc, spelling):
    clean = f"## Pack.\n\n# A comment.\n{TIDY}"
    path = rwc.write("a.rw", SPELLINGS[spelling](clean))
    rwc("fmt", "--check", "a.rw", status=0 if spelling == "plain" else 1)
    rwc("fmt", "a.rw")
    assert path.read_bytes() == clean.encode()


def test_a_folder_is_formatted_in_place(rwc):
    untouched = [rwc.write(name, UNTIDY) for name in ["p/notes.txt", "p/.hidden/a.rw"]]
    untidy, tidy = rwc.write("p/deep/a.rw", UNTIDY), rwc.write("p/b.rw", TIDY)
    before = tidy.stat()
    result = rwc("fmt", "p")
    assert (result.stdout, result.stderr) == ("", "formatted p/deep/a.rw\n")
    assert untidy.read_text() == TIDY
    assert [path.read_text() for path in untouched] == [UNTIDY, UNTIDY]
    assert (tidy.stat().st_ino, tidy.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_permissions_and_links_stay(rwc):
    real = rwc.write("real/a.rw", UNTIDY)
    real.chmod(0o640)
    (rwc.folder / "link.rw").symlink_to("real/a.rw")
    rwc("fmt", "link.rw")
    assert (rwc.folder / "link.rw").is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == (TIDY, 0o640)
    assert [path.name for path in real.parent.iterdir()] == ["a.rw"]


def test_check_points_at_the_difference_and_writes_nothing(rwc):
    path = rwc.write("a.rw", TIDY.replace("replace ", "replace  "))
    result = rwc("fmt", "--check", "a.rw", status=1)
    assert result.stderr.splitlines() == [
        "a.rw:3:11: error: this file is not formatted",
        "  replace  Relu(x)",
        "          ^",
        "  help: write '  replace Relu(x)'",
        "1 file would change; run 'rwc fmt' without --check",
    ]
    assert "replace  " in path.read_text()
    rwc.write("b.rw", "rule")
    report = json.loads(rwc("fmt", "--check", "--format", "json", ".", status=1).stdout)
    assert [(each["file"], each["line"]) for each in report["diagnostics"]] == [
        ("./a.rw", 3),
        ("./b.rw", 1),
    ]
    assert "needs --check" in rwc("fmt", "--format", "json", "a.rw", status=2).stderr


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"rule r match Relu(x replace x", "a.rw:1:"),
        (b"rule r match x where a && b", "'&&' is not an operator"),
        (b"match x", "outside any declaration"),
        (b"define a = " + b"[" * 5000, "deep"),
        (UNTIDY.encode("utf-16"), "UTF-16"),
    ],
    ids=["syntax", "habit", "clause", "depth", "utf16"],
)
def test_a_file_with_a_syntax_error_is_left_alone(rwc, contents, message):
    broken, other = rwc.write("a.rw", contents), rwc.write("b.rw", UNTIDY)
    assert message in rwc("fmt", "a.rw", "b.rw", status=1).stderr
    assert (broken.read_bytes(), other.read_text()) == (contents, TIDY)
    assert rwc("fmt", "-", stdin=contents, status=1).stdout == ""


@pytest.mark.parametrize(
    ("path", "message"),
    [("absent.rw", "can't read absent.rw"), ("empty", "no .rw files"), ("m.onnx", "is a model")],
)
def test_a_bad_path_does_not_stop_the_others(rwc, path, message):
    (rwc.folder / "empty").mkdir()
    rwc.write("m.onnx", "")
    other = rwc.write("b.rw", UNTIDY)
    assert message in rwc("fmt", path, "b.rw", status=3).stderr
    assert other.read_text() == TIDY


def test_a_pipe_can_be_checked_but_not_replaced(rwc):
    rwc("fmt", "--check", "/dev/stdin", stdin=TIDY)
    assert "not a regular file" in rwc("fmt", "/dev/stdin", stdin=UNTIDY, status=3).stderr
