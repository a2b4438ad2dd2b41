"""The messages of `rwc check`.

Each file in tests/language/errors holds the messages that it must get. Below the line at fault,
`#> COLUMN: error: TEXT` is a message and `#>   help: TEXT` is its help.
"""

import re

import pytest

from support import ROOT

ERROR_FILES = sorted((ROOT / "tests" / "language" / "errors").glob("*.rw"))
RULE = "rule r match Relu(Relu(x)) replace Relu(x)\n"

SPELLINGS = {
    "plain": lambda text: text,
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: re.sub(r"(?m)^ +", lambda indent: "\t" * len(indent[0]), text),
    "no_last_newline": lambda text: text.rstrip("\n"),
}


def expected_messages(path):
    messages, at = [], 0
    for number, indented in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        line = indented.lstrip()
        if line.startswith("#>   help: "):
            messages.append(line.removeprefix("#> "))
        elif line.startswith("#> "):
            messages.append(f"{path.name}:{at}:{line.removeprefix('#> ')}")
        else:
            at = number
    return messages


def messages_in(stderr):
    """Without source lines, carets, and places in shipped files, which move."""
    lines = [line for line in stderr.splitlines() if re.match(r"\w+\.rw:\d|  help: ", line)]
    return [re.sub(r"(stdrules/\S+\.rw):\d+:\d+", r"\1", line) for line in lines]


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("path", ERROR_FILES, ids=lambda path: path.stem)
def test_a_file_gets_the_messages_that_it_holds(rwc, path, spelling):
    rwc.write("habits.rw", "")  # imports.rw names it without quotes.
    rwc.write(path.name, SPELLINGS[spelling](path.read_text(encoding="utf-8")))
    result = rwc("check", "--strict", path.name, status=1)
    assert messages_in(result.stderr) == expected_messages(path)


def test_a_message_shows_the_line_and_a_caret(rwc):
    rwc.write("a.rw", "rule r\n  match   Softmax(scores, axes=-1)\n  replace scores\n")
    assert rwc("check", "a.rw", status=1).stderr.splitlines()[:4] == [
        "a.rw:2:27: error: Softmax has no attribute 'axes'",
        "  match   Softmax(scores, axes=-1)",
        "                          ^~~~",
        "  help: did you mean 'axis'?",
    ]


def test_the_caret_allows_for_tabs_wide_characters_and_escapes(rwc):
    rwc.write("a.rw", '\tdefine a = ["日本é\x1b[2J", oops]\n')
    assert rwc("check", "a.rw", status=1).stderr.splitlines()[:3] == [
        "a.rw:1:25: error: unknown variable 'oops'",
        '    define a = ["日本é\\x1b[2J", oops]',
        " " * 32 + "^~~~",
    ]


def test_control_characters_do_not_reach_the_terminal(rwc):
    rwc.write("a\x07.rw", 'use "\\x1b]0;x\\x07"\ndefine a = \x1b\ndefine b = ml::"\\x1b[2J"\n')
    stderr = rwc("check", "a\x07.rw", status=1).stderr
    assert "unexpected character '\\x1b'" in stderr
    assert not re.search(r"[\x00-\x09\x0b-\x1f]", stderr)


def test_a_long_line_is_shown_in_part(rwc):
    rwc.write("a.rw", "define a = [" + "1, " * 50_000 + "oops" + ", 1" * 50_000 + "]")
    place, line, caret = rwc("check", "a.rw", status=1).stderr.splitlines()[:3]
    assert place.startswith("a.rw:1:150013: error:")
    assert len(line) < 250
    assert line[caret.index("^") :].startswith("oops")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf16_is_named(rwc, encoding):
    rwc.write("a.rw", RULE.encode(encoding))
    assert "a.rw is UTF-16 text" in rwc("check", "a.rw", status=1).stderr


def test_a_binary_file_gets_one_message(rwc):
    rwc.write("a.rw", bytes(range(256)))
    stderr = rwc("check", "a.rw", status=1).stderr
    assert "a.rw is not a rule file" in stderr
    assert stderr.count("error:") == 1


def test_warnings_fail_only_when_strict(rwc):
    rwc.write("a.rw", "rule r match Add(x, y) replace x")
    assert "'y' is bound but never used" in rwc("check", "a.rw").stderr
    rwc("check", "--strict", "a.rw", status=1)


def test_the_shipped_packs_are_clean_beside_their_embedded_copies(rwc):
    folders = [path for path in (ROOT / "stdrules", ROOT / "rules.d") if path.exists()]
    assert rwc("check", "--strict", *folders, "default").stderr == ""
