"""What other tools read: the report's schema, the editor grammar, the man page and completions."""

import json
import os
import pty
import re
import select
import subprocess

import jsonschema
import pytest

from support import ROOT

CONVNET = ROOT / "examples" / "convnet.onnx"
ACME = ROOT / "examples" / "embed" / "acme.rw"


def report_of(rwc, *flags):
    return json.loads(rwc("apply", *flags, CONVNET, "--dry-run", "--report=-").stdout)


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--stop-after=1"],
        ["-r", "ort"],
        ["-r", "default", "--then", "-r", ACME, "--expand=acme"],
    ],
)
def test_reports_fit_the_schema_and_hold_nothing_else(rwc, flags):
    schema = json.loads((ROOT / "docs" / "report.schema.json").read_text())
    for part in (schema, *schema["$defs"].values()):
        part["additionalProperties"] = False
    report = report_of(rwc, *flags)
    assert report["firings"]
    jsonschema.validate(report, schema)


def test_a_packs_hash_follows_its_contents_alone(rwc):
    def hashes(path):
        return {pack["hash"] for pack in report_of(rwc, "-r", path)["packs"] if pack["path"]}

    text = ACME.read_text()
    assert hashes(ACME) == hashes(rwc.write("elsewhere/copy.rw", text))
    assert hashes(ACME) != hashes(rwc.write("changed.rw", text.replace("== float", "== double")))
    user = rwc.write("user.rw", 'include "elsewhere/copy.rw"')
    before = hashes(user)
    rwc.write("elsewhere/copy.rw", text + "# A remark.\n")
    assert hashes(user) != before


GRAMMAR = json.loads((ROOT / "editors" / "textmate" / "rw.tmLanguage.json").read_text())


def scopes(line):
    """As an editor does it: the earliest match wins, and of those the first listed."""
    rules = [
        (re.compile(rule.get("match") or f"{rule['begin']}.*?(?:{rule['end']})"), rule["name"])
        for rule in GRAMMAR["patterns"]
    ]
    found, at = {}, 0
    while hits := [(hit, name) for pattern, name in rules if (hit := pattern.search(line, at))]:
        hit, name = min(hits, key=lambda pair: pair[0].start())
        found[hit[0].strip()] = name.removesuffix(".rw")
        at = hit.end()
    return found


def test_the_grammar_has_the_lexers_keywords_and_signs():
    lexer = (ROOT / "grammar" / "lexer.re").read_text()
    tokens = set(re.findall(r'^    "([^"\\]+)" +\{ return TOKEN_', lexer, re.MULTILINE))
    keywords = {token for token in tokens if token.isalpha()}
    listed = {
        word
        for rule in GRAMMAR["patterns"]
        if rule["name"].startswith(("keyword", "constant.language"))
        for words in re.findall(r"\(\?:([a-z|]+)\)", rule["match"])
        for word in words.split("|")
    }
    assert listed == keywords >= {"rule", "match"}
    for token in tokens - {*"()[],.:", "::"}:
        assert scopes(token)[token].startswith(("keyword", "constant.language")), token


def test_the_grammar_tells_the_parts_of_a_line_apart():
    found = scopes('  match ms::Gelu(Cast(x1, to=float16), mode="a # b") * ~1e-5 # for all')
    assert found == {
        "match": "keyword.control",
        "ms": "entity.name.namespace",
        "Gelu": "support.class.operator",
        "Cast": "support.class.operator",
        "to": "variable.parameter.attribute",
        "mode": "variable.parameter.attribute",
        "float16": "support.type",
        '"a # b"': "string.quoted.double",
        "1e-5": "constant.numeric",
        "# for all": "comment.line.number-sign",
        **dict.fromkeys("=*~", "keyword.operator"),
    }
    assert scopes("rule fold once")["fold"] == "entity.name.function"


def commands_and_flags(rwc):
    for command in re.findall(r"^  (\w+)  ", rwc("--help").stdout, re.MULTILINE):
        text = rwc(command, "--help").stdout
        yield command, re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", text, re.MULTILINE)


def test_the_man_page(rwc):
    page = rwc("--generate", "man").stdout
    groff = ["groff", "-man", "-ww", "-Tascii", "-P-cbou"]
    shown = subprocess.run(groff, input=page, capture_output=True, text=True, check=True)
    assert shown.stderr == ""
    for command, flags in commands_and_flags(rwc):
        section = re.search(rf"^   rwc {command} .*?(?=^ {{0,3}}\w)", shown.stdout, re.M | re.S)[0]
        assert set(flags) <= set(re.findall(r"--[\w-]+", section))
    assert "man, bash or zsh" in rwc("--generate", "fish", status=2).stderr


def test_bash_completions(rwc):
    script = rwc.write("rwc.bash", rwc("--generate", "bash").stdout)
    rwc.write("my model.onnx", "")

    def complete(*words):
        code = '. "$0"; COMP_WORDS=(rwc "$@") COMP_CWORD=$#; _rwc; printf "%s\\n" "${COMPREPLY[@]}"'
        output = subprocess.check_output(["bash", "-c", code, script, *words], cwd=rwc.folder)
        return output.decode().strip().splitlines()

    for command, flags in commands_and_flags(rwc):
        assert command in complete(command[:2])
        assert complete(command, "--") == flags
    assert complete("apply", "my") == complete("apply", "-o", "my") == ["my model.onnx"]
    assert complete("apply", "-r", "def") == complete("check", "def") == ["default"]
    assert complete("check", "--format", "=", "j") == ["json"]
    assert complete("apply", "--opset", "") == []


def test_zsh_completions(rwc):
    rwc.write("functions/_rwc", rwc("--generate", "zsh").stdout)
    rwc.write("model.onnx", "")
    rwc.write(
        ".zshrc",
        "fpath=($PWD/functions $fpath)\nautoload compinit\ncompinit -uD\n"
        'rwc() { echo "<$*>" }\nPS1="ready: "',
    )
    screen, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    env = {"PATH": os.environ["PATH"], "ZDOTDIR": str(rwc.folder), "TERM": "xterm"}

    def read_until(pattern):
        shown = b""
        while not (found := re.search(pattern, shown)):
            assert select.select([screen], [], [], 120)[0], shown
            shown += os.read(screen, 4096)
        return found[1].decode()

    shell = subprocess.Popen(
        ["zsh", "-di"], cwd=rwc.folder, env=env, start_new_session=True, **streams
    )
    try:
        read_until(b"(ready: )")
        os.write(screen, b"rwc app\t--dry\t-r defa\tmod\t; rwc che\t--form\tj\t\n")
        assert read_until(rb"(?s)(<apply.*<check.*>)").split("\r\n") == [
            "<apply --dry-run -r default model.onnx>",
            "<check --format=json>",
        ]
    finally:
        shell.kill()
        shell.wait()
        os.close(screen)
        os.close(terminal)
