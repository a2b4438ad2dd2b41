"""An editor's side of `rwc lsp`: pytest-lsp's client, with the text of each open document."""

import asyncio
import re

import pytest_lsp
from lsprotocol import types

from support import RWC, environment

CURSOR = "‸"


def units(text):
    return len(text.encode("utf-16-le")) // 2


def position_at(text, offset):
    *above, line = re.split(r"\r\n|\r|\n", text[:offset])
    return types.Position(len(above), units(line))


def offset_at(text, position):
    starts = [0, *(ending.end() for ending in re.finditer(r"\r\n|\r|\n", text))]
    start = starts[position.line]
    before = text[start:].encode("utf-16-le")[: 2 * position.character].decode("utf-16-le")
    assert not re.search(r"[\r\n]", before), f"{position} is past the end of its line"
    return start + len(before)


def covered(text, span):
    return text[offset_at(text, span.start) : offset_at(text, span.end)]


def edited(text, edits):
    for edit in sorted(edits, key=lambda edit: edit.range.start, reverse=True):
        start, end = (offset_at(text, at) for at in (edit.range.start, edit.range.end))
        text = text[:start] + edit.new_text + text[end:]
    return text


class Editor:
    """One session. Its methods wait for their answers, so the tests need not be asynchronous."""

    def __init__(self, client_name, **variables):
        self.wait = (loop := asyncio.new_event_loop()).run_until_complete
        self.loop = loop
        self.documents = {}
        config = pytest_lsp.ClientServerConfig(
            [str(RWC), "lsp"], server_env=environment(**variables)
        )
        self.client = self.wait(config.start())
        capabilities = pytest_lsp.client_capabilities(client_name)
        self.wait(self.client.initialize_session(types.InitializeParams(capabilities)))

    def quit(self):
        self.wait(self.client.shutdown_session())
        self.wait(self.client.stop())
        self.loop.close()

    def ask(self, method, params):
        async def request():
            send = getattr(self.client, f"text_document_{method}_async")
            return await asyncio.wait_for(send(params), 60)

        return self.wait(request())

    def tell(self, method, params):
        """Returns once the diagnostics that follow have arrived, as they do before any response."""

        async def notify():
            getattr(self.client, method)(params)

        self.wait(notify())
        nothing = types.TextDocumentIdentifier("untitled:nothing")
        assert self.ask("document_symbol", types.DocumentSymbolParams(nothing)) is None

    def write(self, uri, text):
        """Opens or changes a document, and leaves the cursor at any CURSOR in the text."""
        if uri not in self.documents:
            self.documents[uri] = Document(self, uri)
        self.documents[uri].write(text)
        return self.documents[uri]

    def close_all(self):
        for document in list(self.documents.values()):
            document.close()

    def messages(self, uri):
        return [found.message for found in self.client.diagnostics.get(uri, [])]


class Document:
    def __init__(self, editor, uri):
        self.editor, self.uri, self.version = editor, uri, 0
        self.name = types.TextDocumentIdentifier(uri)

    def write(self, text):
        self.cursor = position_at(text, max(text.find(CURSOR), 0))
        self.text = text.replace(CURSOR, "")
        self.version += 1
        if self.version == 1:
            item = types.TextDocumentItem(self.uri, "rw", self.version, self.text)
            self.editor.tell("text_document_did_open", types.DidOpenTextDocumentParams(item))
        else:
            self.change(types.TextDocumentContentChangeWholeDocument(self.text))

    def change(self, *changes):
        name = types.VersionedTextDocumentIdentifier(self.version, self.uri)
        self.editor.tell(
            "text_document_did_change", types.DidChangeTextDocumentParams(name, changes)
        )

    def close(self):
        del self.editor.documents[self.uri]
        self.editor.tell("text_document_did_close", types.DidCloseTextDocumentParams(self.name))

    @property
    def diagnostics(self):
        return list(self.editor.client.diagnostics[self.uri])

    @property
    def messages(self):
        return self.editor.messages(self.uri)

    def hover(self):
        hover = self.editor.ask("hover", types.HoverParams(self.name, self.cursor))
        return hover and hover.contents.value

    def definitions(self):
        return self.editor.ask("definition", types.DefinitionParams(self.name, self.cursor))

    def completions(self, context=None):
        """In the order that an editor shows them."""
        params = types.CompletionParams(self.name, self.cursor, context)
        return sorted(self.editor.ask("completion", params).items, key=lambda item: item.sort_text)

    def labels(self):
        return [item.label for item in self.completions()]

    def symbols(self):
        return self.editor.ask("document_symbol", types.DocumentSymbolParams(self.name))

    def actions(self, span, only=None):
        context = types.CodeActionContext(self.diagnostics, only)
        return self.editor.ask("code_action", types.CodeActionParams(self.name, span, context))

    def fixed(self):
        """The text after the quick fix of the first diagnostic."""
        first = self.diagnostics[0]
        (action,) = [each for each in self.actions(first.range) if first in each.diagnostics]
        return edited(self.text, action.edit.changes[self.uri])

    def format_edits(self):
        params = types.DocumentFormattingParams(self.name, types.FormattingOptions(8, False))
        return list(self.editor.ask("formatting", params))
