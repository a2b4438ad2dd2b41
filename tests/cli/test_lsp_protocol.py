"""`rwc lsp` on the wire: framing, faulty messages, and how a session ends."""

import json
import random
import re

import pytest

from support import ROOT

URI = "untitled:a"


def frame(body):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def request(method, params=None, number=1):
    return frame({"jsonrpc": "2.0", "id": number, "method": method, "params": params})


def notification(method, params=None):
    return frame({"jsonrpc": "2.0", "method": method, "params": params})


def opening(text, uri=URI):
    return notification(
        "textDocument/didOpen", {"textDocument": {"uri": uri, "version": 1, "text": text}}
    )


def change(text, version=2):
    params = {"textDocument": {"uri": URI, "version": version}, "contentChanges": [{"text": text}]}
    return notification("textDocument/didChange", params)


def asking(method, line=0, character=0):
    at = {"line": line, "character": character}
    params = {"textDocument": {"uri": URI}, "position": at, "range": {"start": at, "end": at}}
    return request(f"textDocument/{method}", params)


START = request("initialize", {"capabilities": {}}, "start")
SHUTDOWN = request("shutdown", number="end")
EXIT = notification("exit")


def exchange(rwc, *messages, **settings):
    output = rwc("lsp", "--stdio", stdin=b"".join(messages), binary=True, **settings).stdout
    replies, at = [], 0
    while at < len(output):
        header = re.compile(rb"Content-Length: (\d+)\r\n\r\n").match(output, at)
        at = header.end() + int(header[1])
        replies.append(json.loads(output[header.end() : at].decode()))
    assert all(reply["jsonrpc"] == "2.0" for reply in replies)
    return replies


def session(rwc, *messages, **settings):
    """The replies between those to `initialize` and `shutdown`."""
    first, *replies, last = exchange(rwc, START, *messages, SHUTDOWN, EXIT, **settings)
    assert (first["id"], last["id"], last["result"]) == ("start", "end", None)
    return replies


def codes(replies):
    return [reply.get("error", {}).get("code") for reply in replies]


@pytest.mark.parametrize(
    ("messages", "status", "errors"),
    [
        ([START, SHUTDOWN, EXIT, START], 0, [None, None]),
        ([START, SHUTDOWN], 0, [None, None]),
        ([START, EXIT], 1, [None]),
        ([START, SHUTDOWN[:-3]], 1, [None]),
        ([], 1, []),
        ([SHUTDOWN, opening("?"), EXIT], 1, [-32002]),
        (
            [START, START, SHUTDOWN, opening("?"), asking("hover"), EXIT],
            0,
            [None, -32600, None, -32600],
        ),
    ],
)
def test_the_life_of_a_session(rwc, messages, status, errors):
    assert codes(exchange(rwc, *messages, status=status)) == errors


@pytest.mark.parametrize(
    ("message", "number", "code"),
    [
        (frame(b"{"), None, -32700),
        (frame(b""), None, -32700),
        (frame(b"\xff\xfe\\"), None, -32700),
        (frame(b"[" * 100000), None, -32700),
        (b"Content-Length: -2\r\n\r\n{}", None, -32700),
        (b"Content-Length: 99999999999999999999999\r\n\r\n{}", None, -32700),
        (b"Content-Type: text\r\n\r\n" + b"x" * 10000, None, -32700),
        (frame([]), None, -32600),
        (frame({"id": 7}), 7, -32600),
        (frame({"id": {}, "method": "shutdown"}), None, -32600),
        (request("textDocument/rename", number="é"), "é", -32601),
        (request("$/unknown", number=2**53 + 1), 2**53 + 1, -32601),
        (request("exit"), 1, -32601),
        (request("textDocument/hover", [1]), 1, -32602),
        (asking("hover", line=-1), 1, -32602),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_faulty_message_is_answered_and_the_session_goes_on(rwc, message, number, code):
    (reply,) = [each for each in session(rwc, opening(""), message) if "id" in each]
    assert (reply["id"], reply["error"]["code"]) == (number, code)


def test_notifications_and_responses_get_no_response(rwc):
    ignored = [
        notification("$/cancelRequest", {"id": 1}),
        notification("shutdown"),
        frame({"id": 1, "result": None}),
    ]
    assert session(rwc, *ignored) == []
    (logged,) = session(rwc, change("x"))
    assert logged["params"]["message"] == "textDocument/didChange: the document is not open"


def test_headers_may_have_other_fields_and_spellings(rwc):
    body = json.dumps({"id": 1, "method": "nope"}).encode()
    headers = [
        b"content-length:%d \r\nContent-Type: x; charset=utf-8\r\n\r\n",
        b"\r\nA: b\nContent-Length: %d\n\n",
    ]
    assert codes(session(rwc, *(header % len(body) + body for header in headers))) == [-32601] * 2


@pytest.mark.parametrize("odd", [b"\\ud83d", b"\\ude00", b"\xe9"])
def test_what_is_not_unicode_is_checked_but_never_formatted_away(rwc, odd):
    body = opening('define s =  ["ODD", y]').partition(b"\r\n\r\n")[2].replace(b"ODD", odd)
    published, formatted = session(rwc, frame(body), asking("formatting"))
    assert published["params"]["diagnostics"][0]["range"]["start"]["character"] == 18
    assert "not UTF-8" in formatted["error"]["message"]


@pytest.mark.parametrize(
    ("text", "words"),
    [("a\0b", "zero bytes"), (" " * (9 << 20), "too large")],
    ids=["zero", "large"],
)
def test_a_buffer_that_is_no_rule_file_says_so(rwc, text, words):
    published, hover = session(rwc, opening(text), asking("hover"))
    assert words in published["params"]["diagnostics"][0]["message"]
    assert hover["result"] is None


def test_a_client_without_capabilities_gets_plain_text_and_flat_symbols(rwc):
    _, hover, symbols = session(
        rwc, opening("## A*B\nfn f(x) = x"), asking("hover", 1, 3), asking("documentSymbol")
    )
    assert hover["result"]["contents"] == {"kind": "plaintext", "value": "fn f(x) = x\n\nA*B"}
    assert symbols["result"][0]["location"]["uri"] == URI


def test_a_cache_that_cannot_be_written_is_named(rwc):
    cache = rwc.write("a file", "")
    messages = opening("fn f(x) = is_float(x)"), asking("definition", 0, 12)
    _, reply = session(rwc, *messages, env={"XDG_CACHE_HOME": str(cache)})
    assert str(cache) in reply["error"]["message"]


def test_changes_that_wait_are_checked_once(rwc):
    replies = session(rwc, opening(""), *(change("?", version) for version in range(2, 200)))
    assert len(replies) < 20
    assert replies[-1]["params"]["version"] == 199


def test_any_half_typed_text_gets_answers(rwc):
    chance = random.Random(1)
    text = (ROOT / "examples" / "vendor" / "acme.rw").read_text()
    text = re.sub("^include.*", "", text, flags=re.M)
    messages = [opening("")]
    for _ in range(40):
        cut = chance.randrange(len(text))
        typed = text[:cut] + chance.choice(["", "(", "::", "[", '"', " for ", "\n"])
        messages.append(change(typed + text[cut + chance.choice([0, 5, 200, len(text)]) :]))
        at = typed.count("\n"), len(typed.rpartition("\n")[2])
        methods = "hover", "definition", "completion", "codeAction", "documentSymbol", "formatting"
        messages += [asking(method, *at) for method in methods]
    replies = session(rwc, *messages, env={"XDG_CACHE_HOME": str(rwc.folder)})
    assert sum("result" in reply for reply in replies) == 240
