"""Makes the fuzzers' seeds and dictionaries from the project's own packs, tests and manual.

Usage: seeds.py FOLDER WRITE_TEST_MODELS [--node-tests]

--node-tests adds ONNX's own node tests, which reach every operator and take a while to collect.
"""

import hashlib
import io
import json
import re
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

ROOT = Path(__file__).resolve().parents[2]
LARGEST = 4096
DECLARATION = re.compile(
    r"^(?=(?:use|include|domain|define|param|fn|pattern|op|builtin|rule|test)\b)", re.M
)
HELPER = re.compile(r"(?:domain|define|param|fn|pattern|op) +(?:\w+::)?(\w+)")
NUMBERS = ["0", "-1", "0.5", "1e38", "65536", "2147483648", "9223372036854775807", "inf", "nan"]
MARKS = ["**_", "*_", "_?", " ?? ", " | ", " @ ", "::", " -> ", " // ", "[]", "[0]", "[1:]", "~"]

# Of the rule texts, this share also goes to the language server, which checks each several times.
EDITED_EVERY = 40
DOCUMENT = "use default\n## é😀\nrule r exact\r\n  match Negg(Neg(x))\n  replace x\n"
JSON_WORDS = ["null", "true", "{}", "%2F", "%00", "/../", r"\\ud83d", r"\\u0000", r"\x0d\x0a"]
NPY_WORDS = ["<f2", ">f8", "|b1", ">u8", "<i4", "|i1", "True ", "(0, ", "(), ", "4294967296, "]


def declarations(text):
    text = re.sub(r"^\s*#.*\n", "", text, flags=re.M)
    return [re.sub(r" +", " ", part) for part in DECLARATION.split(text) if part.strip()]


def imported(path, parts, seen):
    """The declarations of the files that one imports: a fuzzed file can't read any."""
    for name in re.findall(r'^(?:use|include) "?([^"\s]+)', "".join(parts), re.M):
        for target in (path.parent / name, ROOT / "stdrules" / name):
            for file in sorted(target.rglob("*.rw")) if target.is_dir() else [target]:
                if file.is_file() and file.resolve() not in seen:
                    seen.add(file.resolve())
                    inner = declarations(file.read_text())
                    yield from [*inner, *imported(file, inner, seen)]


def with_helpers(text, helpers):
    names = set(re.findall(r"\w+", text))
    needed = [part for name, part in helpers if name in names]
    rest = [(name, part) for name, part in helpers if name not in names]
    return with_helpers("".join(needed) + text, rest) if needed else text


def rule_seeds(path):
    """Each rule with two of its tests at a time, and the declarations that they name."""
    parts = declarations(path.read_text(errors="replace"))
    visible = [*parts, *imported(path, parts, {path.resolve()})]
    helpers = [(found[1], part) for part in visible if (found := HELPER.match(part))]
    groups = [[""]]
    for part in parts:
        if part.startswith("test"):
            groups[-1].append(re.sub(r"^ with .*\n", "", part, flags=re.M))
        elif part.startswith(("rule", "builtin")):
            groups.append([part])
    for rule, *tests in groups:
        for start in range(0, min(max(len(tests), 1), 4), 2):
            yield with_helpers(rule + "".join(tests[start : start + 2]), helpers)


def rule_texts():
    for folder in ("stdrules", "rules.d", "examples", "tests"):
        for path in sorted((ROOT / folder).rglob("*.rw")):
            yield from rule_seeds(path)
    for path in sorted((ROOT / "docs").glob("*.md")):
        yield from re.findall(r"```rw\n(.*?)```", path.read_text(), re.S)


def conversations():
    """Each method of the language server, after the messages that open two documents."""
    document = {"uri": "file:///fuzz/a%20b.rw", "version": 1}
    other = {"uri": "file:///fuzz/pack.rw", "version": 1, "text": 'include "a b.rw"\n'}
    place = {"line": 3, "character": 14}
    span = {"start": {"line": 3, "character": 8}, "end": place}
    abilities = {"completion": {"completionItem": {"documentationFormat": ["markdown"]}}}

    def notice(method, **params):
        return {"method": f"textDocument/{method}", "params": {"textDocument": document, **params}}

    def request(method, **params):
        return {"id": "1", **notice(method, **params)}

    opening = [
        {"id": 0, "method": "initialize", "params": {"capabilities": {"textDocument": abilities}}},
        notice("didOpen", textDocument={**document, "text": DOCUMENT}),
    ]
    endings = [
        [request("hover", position=place), request("definition", position=place)],
        [
            request(
                "completion", position=place, context={"triggerKind": 2, "triggerCharacter": ":"}
            )
        ],
        [request("codeAction", range=span, context={"only": ["quickfix"]})],
        [request("documentSymbol"), request("formatting"), request("unknown")],
        [notice("didChange", contentChanges=[{"text": DOCUMENT}, {"range": span, "text": "A"}])],
        [notice("didOpen", textDocument=other), notice("didSave"), notice("didClose")],
        [{"method": "workspace/didChangeWatchedFiles"}, {"id": 1.5, "result": None}],
        [{"id": 2, "method": "shutdown"}, {"method": "exit"}],
    ]
    for ending in endings:
        yield [json.dumps(message).encode() for message in opening + ending]


def server_seeds(texts):
    """language_server.c says what the first lines mean."""
    for bodies in conversations():
        yield b"#messages\n" + b"".join(body + b"\n" for body in bodies)
        yield b"#bytes\n" + b"".join(b"Content-Length: %d\r\n\r\n%s" % (len(b), b) for b in bodies)
    yield from (b"#editor\n" + text for text in [DOCUMENT.encode(), *texts[::EDITED_EVERY]])


def numpy_files():
    for index, code in enumerate(["<f2", ">f4", "<f8", "i1", ">i2", "<i8", "u1", ">u8", "?"]):
        array = np.arange(-6, 6).astype(code).reshape(2, 3, 2)
        file = io.BytesIO()
        variants = [array, np.asfortranarray(array), array[0, 0, 0, ...], array[:0]]
        np.lib.format.write_array(file, variants[index % 4], version=(index % 3 + 1, 0))
        yield file.getvalue()
    file = io.BytesIO()
    np.savez(file, x=np.ones(2))
    yield file.getvalue()


def stored_inputs():
    """Each type in its own field and as raw data, external data, sequences and optionals."""
    for kind in sorted(onnx.helper.get_all_tensor_dtypes()):
        items = [b"a", b"", b"bc"] if kind == onnx.TensorProto.STRING else [1, 2, 1]
        tensor = onnx.helper.make_tensor("x", kind, [1, 3], items)
        yield tensor
        yield onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor), "x")
    external = onnx.TensorProto(name="x", data_type=1, dims=[2], data_location=1)
    for key, value in {"location": "subject.rw", "offset": "4", "length": "8"}.items():
        external.external_data.add(key=key, value=value)
    yield external
    arrays = [np.ones(2, np.float32), np.ones((1, 2), np.float32)]
    yield onnx.numpy_helper.from_list(arrays, "x")
    yield from (onnx.numpy_helper.from_optional(held, "x") for held in (arrays[0], arrays, None))


def models(node_tests):
    for path in sorted((ROOT / "tests").rglob("*.onnxtxt")):
        yield onnx.parser.parse_model(path.read_text())
    if node_tests:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            from onnx.backend.test.case.node import collect_testcases

            yield from map(with_constant_inputs, collect_testcases(None))


def with_constant_inputs(case):
    """So that the evaluator runs too."""
    graph = case.model.graph
    for value, contents in zip(list(graph.input), case.data_sets[0][0], strict=False):
        if hasattr(contents, "dtype") and contents.nbytes <= LARGEST // 4:
            graph.initializer.append(onnx.numpy_helper.from_array(contents[...], value.name))
            graph.input.remove(value)
    return case.model


def save_seeds(folder, seeds):
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        if len(seed) <= LARGEST:
            (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


def save_dictionary(path, words):
    path.write_text("".join(f'"{word}"\n' for word in sorted(set(words))))


def main():
    folder, writer = Path(sys.argv[1]), sys.argv[2]
    texts = [text.encode() for text in rule_texts()]
    save_seeds(folder / "rules", [*texts, *server_seeds(texts)])
    save_seeds(
        folder / "model", [*numpy_files(), *(m.SerializeToString() for m in stored_inputs())]
    )
    save_seeds(folder / "model", (m.SerializeToString() for m in models(len(sys.argv) > 3)))
    for pack in (ROOT / "stdrules" / "default", ROOT / "tests" / "language" / "semantics"):
        subprocess.run([writer, folder / "model" / pack.name, pack], check=True)
    for path in (folder / "model").iterdir():
        if path.stat().st_size > LARGEST:
            path.unlink()

    schemas = onnx.defs.get_all_schemas()
    names = [name for schema in schemas for name in (schema.name, *schema.attributes)]
    keywords = re.findall(r'^ +"([a-z]+)" ', (ROOT / "grammar/lexer.re").read_text(), re.M)
    functions = re.findall(r"X\((\w+), \d", (ROOT / "src/value/functions.h").read_text())
    words = [f" {word} " for word in keywords] + [f"{name}(" for name in functions]
    save_dictionary(folder / "rules.dict", names + words + NUMBERS + MARKS + JSON_WORDS)
    save_dictionary(
        folder / "model.dict", [*names, "ai.onnx", "com.microsoft", "location", *NPY_WORDS]
    )


if __name__ == "__main__":
    main()
