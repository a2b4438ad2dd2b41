"""`check=True`. ONNX Runtime is loaded by the command alone, so this runs `rwc compare`."""

import contextlib
import importlib.metadata
import importlib.util
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ._errors import BY_STATUS, Error, FileError
from ._library import LIBRARY
from ._model import Model
from ._packs import Pack, Sources, Text, Then, spell


def _find_command() -> Path:
    if (built := LIBRARY.with_name("rwc")).is_file():
        return built
    for distribution in importlib.metadata.distributions(name="rwc-onnx"):
        for file in distribution.files or ():
            if file.name == "rwc" and (installed := Path(str(file.locate()))).is_file():
                return installed
    raise FileError("check=True needs the rwc command, which was not installed with this package")


def _environment(search_path: str) -> dict[str, str]:
    """Prefers the ONNX Runtime that this Python would import."""
    environment = {**os.environ, "RWC_PATH": search_path}
    if (package := importlib.util.find_spec("onnxruntime")) and package.origin:
        environment.setdefault("RWC_ONNXRUNTIME", str(Path(package.origin).with_name("capi")))
    return environment


def _pack_flags(packs: Iterable[Pack], scratch: Path) -> tuple[list[str], str | None]:
    """The flags, and standard input: a text that is read there finds its imports as before."""
    flags: list[str] = []
    stdin = None
    for index, pack in enumerate(packs):
        if isinstance(pack, Text) and stdin is None:
            flags.append("--rules=-")
            stdin = pack.text
        elif isinstance(pack, Text):
            path = scratch / f"text{index}.rw"
            path.write_text(pack.text, encoding="utf-8")
            flags.append(f"--rules={path}")
        elif not isinstance(pack, Then):
            flags.append(f"--rules={spell(pack)}")
    return flags, stdin


def compare_flags(pairs: Mapping[str, Mapping[str, object]], **values: float | None) -> list[str]:
    return [
        *(f"--{flag}={name}={value}" for flag in pairs for name, value in pairs[flag].items()),
        *(f"--{flag}={value}" for flag, value in values.items() if value is not None),
    ]


@contextlib.contextmanager
def _scratch_folder() -> Iterator[str]:
    """It holds two whole models, so a shell removes it if this process is killed."""
    with tempfile.TemporaryDirectory(prefix="rwc-") as folder:
        sweep = ["/bin/sh", "-c", 'read -r _; rm -rf -- "$0"', folder]
        with subprocess.Popen(sweep, stdin=subprocess.PIPE, start_new_session=True) as sweeper:
            try:
                yield folder
            finally:
                # A process that was forked meanwhile would keep the pipe open.
                sweeper.communicate(b"\n")


def require_agreement(before: Model, after: Model, sources: Sources, flags: list[str]) -> None:
    with _scratch_folder() as scratch:
        models = [Path(scratch, "input.onnx"), Path(scratch, "result.onnx")]
        before.write_file(models[0])
        after.write_file(models[1])
        packs, stdin = _pack_flags(sources.packs, Path(scratch))
        done = subprocess.run(
            [_find_command(), "compare", *packs, *flags, *models],
            input=(stdin or "").encode(),
            capture_output=True,
            cwd=sources.folder,
            env=_environment(sources.search_path),
            check=False,
        )
    if done.returncode != 0:
        message = (done.stdout + done.stderr).decode(errors="backslashreplace").strip()
        raise BY_STATUS.get(done.returncode, Error)(message.removeprefix("rwc: error: "))
