"""Findings that a project has accepted for now, so that only new ones fail."""

import json
import math
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from iktools.checking.settings import Config, Section
from iktools.diagnose.catalogue import RULES
from iktools.diagnose.findings import Finding, excess
from iktools.errors import InputError, located, unknown
from iktools.formats.files import is_file, shown, write_atomically
from iktools.formats.text import parse_typed_json, read_text
from iktools.records import Record
from iktools.rig.clip import clip_matches

BASELINE_VERSION = 1

_LEEWAY = 0.5  # of the accepted fault: one that grows by more is news again


class Key(NamedTuple):
    """What identifies an entry. Times and wording do not."""

    path: str  # from the working folder; in the file, from the baseline's folder
    rule: str
    entity: str | None
    component: str | None
    clip: str | None
    bone: str | None


def key_of(finding: Finding) -> Key:
    file = finding.file or ""
    return Key(file, finding.rule, finding.entity, finding.component, finding.clip, finding.bone)


@dataclass(frozen=True)
class Measure:
    value: float
    unit: str | None
    limit: float | None = None  # kept for a solve, where it is the reach or a joint's stop

    @property
    def digits(self) -> int:
        """As it is written. A miss is the difference of two numbers, which takes more."""
        return 3 if self.limit is None else 5

    @property
    def rounding(self) -> float:
        return 10.0 ** (math.floor(math.log10(abs(self.value) or 1e-12)) + 1 - self.digits)


def _measure_of(finding: Finding) -> Measure | None:
    if finding.measured is None:
        return None
    return Measure(finding.measured, finding.unit, finding.limit if _is_solve(finding) else None)


def _is_solve(finding: Finding) -> bool:
    return RULES[finding.rule].group == "solve"


@dataclass(frozen=True)
class Baseline:
    entries: Mapping[Key, Measure | None]

    def accepts(self, finding: Finding) -> bool:
        if (key := key_of(finding)) not in self.entries:
            return False
        known = self.entries[key]
        if known is None or known.unit != finding.unit:
            return True
        limit = (finding.limit or 0.0) if known.limit is None else known.limit
        accepted = abs(known.value - limit)
        # A slide of 0.06 L is the fault itself. A target 0.62 m from an arm of 0.61 m is not.
        fault = accepted if _is_solve(finding) else max(accepted, known.value)
        return excess(finding) <= accepted + _LEEWAY * fault + known.rounding

    def updated(
        self, findings: Iterable[Finding], was_checked: Callable[[Key], bool]
    ) -> "Baseline":
        """With `findings` in place of the entries that were checked, and of deleted files."""
        entries = {
            key: measure
            for key, measure in self.entries.items()
            if not was_checked(key) and os.path.lexists(key.path)
        }
        for it in sorted(findings, key=excess):
            entries[key_of(it)] = _measure_of(it)
        return Baseline(entries)


def write_baseline(path: Path, baseline: Baseline) -> None:
    """One entry a line, sorted, so that a change to it reads well in a review."""
    lines = []
    for key, measure in baseline.entries.items():
        entry: dict[str, Any] = key._asdict() | {"path": shown(Path(key.path), path.parent)}
        if measure:
            for name, number in (("measured", measure.value), ("limit", measure.limit)):
                entry[name] = number and float(f"{number:.{measure.digits}g}")
            entry["unit"] = measure.unit
        lines.append("\n    " + json.dumps({k: v for k, v in entry.items() if v is not None}))
    text = (
        f'{{\n  "version": {BASELINE_VERSION},\n  "entries": [{",".join(sorted(lines))}\n  ]\n}}\n'
    )
    write_atomically(path, text.encode())


def read_baseline(path: Path) -> Baseline:
    with located(shown(path)):
        data = parse_typed_json(read_text(path))
        if not isinstance(data, dict) or not isinstance(data.get("entries"), list):
            raise InputError('not a baseline: it has no "entries". Make one with --write-baseline.')
        if (version := data.get("version")) != BASELINE_VERSION:
            raise InputError(
                f"this iktools reads version {BASELINE_VERSION} baselines, not {version}"
            )
        return Baseline(dict(_entries(data["entries"], path.parent)))


def _entries(entries: Sequence[Any], folder: Path) -> Iterable[tuple[Key, Measure | None]]:
    for index, entry in enumerate(entries):
        with located(f"entries[{index}]"):
            _require_well_formed(entry)
        key = Key(*map(entry.get, Key._fields))
        measure = None
        if "measured" in entry:
            measure = Measure(entry["measured"], entry.get("unit"), entry.get("limit"))
        yield key._replace(path=shown(folder / key.path.replace("\\", "/"))), measure


def _require_well_formed(entry: Any) -> None:
    if not isinstance(entry, dict) or not (entry.get("rule") and entry.get("path")):
        raise InputError('expected an object with a "rule" and a "path"')
    for name, value in entry.items():
        if name in ("measured", "limit"):
            if not isinstance(value, int | float) or not abs(value) < sys.float_info.max:
                raise InputError(f"{name}: expected a finite number")
        elif name not in (*Key._fields, "unit"):
            raise unknown("key", name, (*Key._fields, "measured", "limit", "unit"))
        elif not isinstance(value, str | None):
            raise InputError(f"{name}: expected text")


@dataclass(frozen=True)
class BaselineUse(Record):
    path: str
    written: bool
    accepted: int  # findings that it kept out of the report
    stale: int  # its entries about the checked files that match no finding


@dataclass(frozen=True)
class RunBaseline:
    """The baseline of one run, which is read before any work is done."""

    path: Path
    known: Baseline
    is_written: bool

    @classmethod
    def open(cls, config: Config, read: Path | bool, write: Path | None) -> "RunBaseline | None":
        if write:
            # Reading it first also keeps a slip of the hand from overwriting another kind of file.
            exists = is_file(write) and write.stat().st_size > 0
            return cls(write, read_baseline(write) if exists else Baseline({}), True)
        chosen = (config.baseline if read else None) if isinstance(read, bool) else read
        if chosen and not os.path.lexists(chosen):
            raise InputError(f"{chosen}: no such file. Write it with --write-baseline.")
        return cls(chosen, read_baseline(chosen), False) if chosen else None

    def apply(
        self, found: list[Finding], files: set[str], flags: Section, clips: Sequence[str] = ()
    ) -> tuple[list[Finding], BaselineUse]:
        """The findings that are not in the baseline. Entries that were not checked are kept."""
        rules = (flags.select or frozenset(RULES)) - flags.ignore

        def was_checked(key: Key) -> bool:
            is_picked = not (clips and key.clip) or clip_matches(clips, key.clip or "")
            return key.path in files and is_picked and (key.rule in rules or key.rule not in RULES)

        known = self.known
        if self.is_written:
            known = known.updated(found, was_checked)
            write_baseline(self.path, known)
        news = [finding for finding in found if not known.accepts(finding)]
        stale = set(filter(was_checked, known.entries)) - set(map(key_of, found))
        return news, BaselineUse(
            shown(self.path), self.is_written, len(found) - len(news), len(stale)
        )
