"""The results of earlier runs of `check`, each used only while all that led to it is the same.

An entry is JSON behind a checksum. It holds a file's result, and for every file that was read for
it, a digest of its content and of its config.
"""

import json
import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, is_dataclass, replace
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from iktools.checking.rigs import CheckedFile, FileResult, Job
from iktools.diagnose.findings import Finding, Skipped
from iktools.errors import InputError
from iktools.formats import RIG_SUFFIXES
from iktools.formats.files import digest_of, shown

_SECONDS_KEPT = 30 * 24 * 3600
_SUFFIX = ".checked"
# An engine's scene also depends on which files lie around it, and that is not recorded.
_CACHED_SUFFIXES = (*RIG_SUFFIXES, ".json")


class Cache:
    """The cache, in the user's own folder: a project is not littered, and cannot supply one."""

    def __init__(self, job: Job) -> None:
        self._folder = Path(
            os.environ.get("IKTOOLS_CACHE_DIR") or user_cache_path("iktools", False)
        )
        flags = {**vars(job), "configs": job.configs.flags}
        self._run = _digest([Path.cwd(), flags, os.environ.get("IKTOOLS_ALLOW_OUTSIDE")])
        self._version = _version()
        self._content_of = cache(digest_of)
        self._config_of = cache(lambda folder: _digest(job.configs.in_folder(folder)))

    def get(self, path: Path) -> FileResult | None:
        with suppress(OSError, InputError):
            checksum, _, body = self._entry(path).read_bytes().partition(b"\n")
            if checksum == self._checksum(body):
                entry = json.loads(body)
                reads = {Path(name): content for name, content in entry["reads"].items()}
                is_same = all(self._content_of(it) == content for it, content in reads.items())
                if is_same and self._configs(reads) == entry["configs"]:
                    return replace(_decoded(entry), reads=reads)
        return None

    def put(self, path: Path, result: FileResult) -> None:
        """Store a result, unless it is an error, which may be temporary.

        Write errors are ignored.
        """
        if result.file.error is not None or path.suffix.lower() not in _CACHED_SUFFIXES:
            return
        with suppress(OSError, InputError):
            entry = {
                "reads": {str(it): content for it, content in result.reads.items()},
                "configs": self._configs(result.reads),
                "file": asdict(result.file),
                "findings": [asdict(it) for it in result.findings],
                "skipped": [asdict(it) for it in result.skipped],
            }
            body = json.dumps(entry).encode()
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            self._entry(path).write_bytes(self._checksum(body) + b"\n" + body)

    def drop_old_entries(self) -> None:
        with suppress(OSError):
            for entry in self._folder.glob(f"*{_SUFFIX}"):
                if entry.stat().st_mtime < time.time() - _SECONDS_KEPT:
                    entry.unlink()

    def _entry(self, path: Path) -> Path:
        return self._folder / f"{_digest([self._run, shown(path)])}{_SUFFIX}"

    def _checksum(self, body: bytes) -> bytes:
        """A checksum that includes the version, so that other versions' entries are rejected."""
        return sha256(self._version + body).hexdigest().encode()

    def _configs(self, paths: Iterable[Path]) -> list[str]:
        return [self._config_of(path.parent) for path in paths]


def _decoded(entry: dict[str, Any]) -> FileResult:
    return FileResult(
        CheckedFile(**entry["file"] | {"notes": tuple(entry["file"]["notes"])}),
        [Finding(**it) for it in entry["findings"]],
        skipped=[Skipped(**it) for it in entry["skipped"]],
    )


def _version() -> bytes:
    """A digest of iktools' source, Python's version and the packages installed beside numpy."""
    packages = sorted(it.name for it in Path(np.__file__).parents[1].glob("*.dist-info"))
    version = sha256(repr((sys.version, packages)).encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        version.update(source.read_bytes())
    return version.digest()


def _digest(settings: object) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, frozenset):  # whose order differs from run to run
            return sorted(value)
        return vars(value) if is_dataclass(value) else repr(value)

    return sha256(json.dumps(settings, default=plain).encode()).hexdigest()
