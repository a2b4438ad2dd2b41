// The VS Code side of `rwc lsp`. It needs no package, so that a copy of this folder is an extension.
"use strict";

const { spawn } = require("child_process");
const vscode = require("vscode");

const SELECTOR = [
  { language: "rw", scheme: "file" },
  { language: "rw", scheme: "untitled" },
];
const CAPABILITIES = {
  textDocument: {
    hover: { contentFormat: ["markdown"] },
    completion: { completionItem: { documentationFormat: ["markdown"] } },
    documentSymbol: { hierarchicalDocumentSymbolSupport: true },
  },
};

/** One run of the server. Once it has ended, every request gives null. */
class Connection {
  constructor(command, folder, onNotification) {
    this.onNotification = onNotification;
    this.pending = new Map();
    this.nextId = 0;
    this.received = Buffer.alloc(0);
    this.isOpen = true;
    this.child = spawn(command, ["lsp"], { cwd: folder, stdio: ["pipe", "pipe", "inherit"] });
    this.child.stdout.on("data", (bytes) => this.receive(bytes));
    this.child.stdin.on("error", () => {}); // "close" follows, and says more.
    this.child.on("error", (error) => this.end(`can't run ${command} (${error.code}). Set rwc.path.`));
    this.child.on("close", (status, signal) => this.end(`the server ended with ${signal ?? status}.`));
    this.request("initialize", { processId: process.pid, rootUri: null, capabilities: CAPABILITIES });
    this.notify("initialized", {});
  }

  end(reason) {
    if (this.isOpen && reason) {
      vscode.window.showErrorMessage(`rwc: ${reason}`, "Restart").then((choice) => {
        if (choice) vscode.commands.executeCommand("rwc.restart");
      });
    }
    this.isOpen = false;
    for (const { resolve } of this.pending.values()) resolve(null);
    this.pending.clear();
  }

  send(message) {
    const body = JSON.stringify({ jsonrpc: "2.0", ...message });
    if (this.isOpen) this.child.stdin.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
  }

  notify(method, params) {
    this.send({ method, params });
  }

  async request(method, params) {
    if (!this.isOpen) return null;
    const id = this.nextId++;
    this.send({ id, method, params });
    return new Promise((resolve, reject) => this.pending.set(id, { resolve, reject }));
  }

  receive(bytes) {
    this.received = Buffer.concat([this.received, bytes]);
    while (this.isOpen) {
      const header = /^Content-Length: (\d+)\r\n\r\n/.exec(this.received.toString("latin1", 0, 64));
      const end = header ? header[0].length + Number(header[1]) : Infinity;
      if (this.received.length < end) return;
      const message = JSON.parse(this.received.toString("utf8", header[0].length, end));
      this.received = this.received.subarray(end);
      const waiting = this.pending.get(message.id);
      this.pending.delete(message.id);
      if (message.method) this.onNotification(message.method, message.params);
      else if (message.error) waiting?.reject(new Error(message.error.message));
      else waiting?.resolve(message.result);
    }
  }

  close() {
    this.request("shutdown");
    this.notify("exit");
    this.end();
  }
}

// From the protocol's objects to VS Code's, whose kinds count from 0 and not from 1.

const toRange = ({ start, end }) => new vscode.Range(start.line, start.character, end.line, end.character);
const toMarkdown = (markup) => markup && new vscode.MarkdownString(markup.value);
const toEdit = (edit) => new vscode.TextEdit(toRange(edit.range), edit.newText);
const toHover = (hover) => new vscode.Hover(toMarkdown(hover.contents), toRange(hover.range));
const toLocation = ({ uri, range }) => new vscode.Location(vscode.Uri.parse(uri), toRange(range));

function toDiagnostic({ range, message, severity, source }) {
  return Object.assign(new vscode.Diagnostic(toRange(range), message, severity - 1), { source });
}

function toSymbol({ name, detail, kind, range, selectionRange }) {
  return new vscode.DocumentSymbol(name, detail, kind - 1, toRange(range), toRange(selectionRange));
}

function toCompletion({ label, kind, documentation, ...rest }) {
  return Object.assign(new vscode.CompletionItem(label, kind - 1), rest, { documentation: toMarkdown(documentation) });
}

function toAction({ title, isPreferred, diagnostics, edit }) {
  const action = new vscode.CodeAction(title, vscode.CodeActionKind.QuickFix);
  Object.assign(action, { isPreferred, diagnostics: diagnostics.map(toDiagnostic), edit: new vscode.WorkspaceEdit() });
  for (const [uri, edits] of Object.entries(edit.changes)) action.edit.set(vscode.Uri.parse(uri), edits.map(toEdit));
  return action;
}

const fromPosition = ({ line, character }) => ({ line, character });

let connection;

const isRuleFile = (document) => vscode.languages.match(SELECTOR, document) > 0;
const identify = (document) => ({ uri: document.uri.toString(), version: document.version });

function tellOpen(document) {
  if (!isRuleFile(document)) return;
  const textDocument = { ...identify(document), languageId: "rw", text: document.getText() };
  connection.notify("textDocument/didOpen", { textDocument });
}

function tellChange({ document, contentChanges }) {
  if (!isRuleFile(document) || contentChanges.length === 0) return;
  const params = { textDocument: identify(document), contentChanges: [{ text: document.getText() }] };
  connection.notify("textDocument/didChange", params);
}

function tell(method, document) {
  if (isRuleFile(document)) connection.notify(`textDocument/${method}`, { textDocument: identify(document) });
}

function ask(method, document, params) {
  return connection.request(`textDocument/${method}`, { textDocument: identify(document), ...params });
}

function start(diagnostics) {
  connection?.close();
  diagnostics.clear();
  const command = vscode.workspace.getConfiguration("rwc").get("path");
  connection = new Connection(command, vscode.workspace.workspaceFolders?.[0].uri.fsPath, (method, params) => {
    if (method === "textDocument/publishDiagnostics") {
      diagnostics.set(vscode.Uri.parse(params.uri), params.diagnostics.map(toDiagnostic));
    }
  });
  vscode.workspace.textDocuments.forEach(tellOpen);
}

const provider = {
  async provideHover(document, position) {
    const hover = await ask("hover", document, { position: fromPosition(position) });
    return hover && toHover(hover);
  },
  async provideDefinition(document, position) {
    return (await ask("definition", document, { position: fromPosition(position) }))?.map(toLocation);
  },
  async provideCompletionItems(document, position, _token, { triggerKind, triggerCharacter }) {
    const context = { triggerKind: triggerKind + 1, triggerCharacter };
    return (await ask("completion", document, { position: fromPosition(position), context }))?.items.map(toCompletion);
  },
  async provideCodeActions(document, { start, end }) {
    const range = { start: fromPosition(start), end: fromPosition(end) };
    return (await ask("codeAction", document, { range, context: { diagnostics: [] } }))?.map(toAction);
  },
  async provideDocumentSymbols(document) {
    return (await ask("documentSymbol", document))?.map(toSymbol);
  },
  async provideDocumentFormattingEdits(document, options) {
    return (await ask("formatting", document, { options }))?.map(toEdit);
  },
};

exports.activate = (context) => {
  const { commands, languages, workspace } = vscode;
  const diagnostics = languages.createDiagnosticCollection("rwc");
  const watcher = workspace.createFileSystemWatcher("**/*.rw");
  const tellOfDisk = (type) => (uri) =>
    connection.notify("workspace/didChangeWatchedFiles", { changes: [{ uri: uri.toString(), type }] });
  start(diagnostics);
  context.subscriptions.push(
    diagnostics,
    watcher,
    watcher.onDidCreate(tellOfDisk(1)),
    watcher.onDidChange(tellOfDisk(2)),
    watcher.onDidDelete(tellOfDisk(3)),
    commands.registerCommand("rwc.restart", () => start(diagnostics)),
    workspace.onDidChangeConfiguration((event) => event.affectsConfiguration("rwc.path") && start(diagnostics)),
    workspace.onDidOpenTextDocument(tellOpen),
    workspace.onDidChangeTextDocument(tellChange),
    workspace.onDidSaveTextDocument((document) => tell("didSave", document)),
    workspace.onDidCloseTextDocument((document) => tell("didClose", document)),
    languages.registerHoverProvider(SELECTOR, provider),
    languages.registerDefinitionProvider(SELECTOR, provider),
    languages.registerCompletionItemProvider(SELECTOR, provider, ":"),
    languages.registerCodeActionsProvider(SELECTOR, provider),
    languages.registerDocumentSymbolProvider(SELECTOR, provider),
    languages.registerDocumentFormattingEditProvider(SELECTOR, provider),
  );
};

exports.deactivate = () => connection?.close();
