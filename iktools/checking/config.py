"""Finding and reading the config of each file."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, reduce
from pathlib import Path
from typing import Any

from iktools.checking.settings import Config, Section, Settings
from iktools.diagnose.findings import Finding, Skipped
from iktools.errors import InputError, located, quoted
from iktools.formats.files import absolute, shown, typed_path
from iktools.formats.text import read_text
from iktools.rig.clip import clip_matches

CONFIG_NAMES = (".iktools.toml", "iktools.toml", "pyproject.toml")


class Configs:
    """The config of each file: the one that was given, else the closest one above the file."""

    def __init__(self, given: Config | None, flags: Section) -> None:
        self._given = given
        self.flags = flags
        self._of_folder: dict[Path, Config] = {}

    @property
    def paths(self) -> set[Path]:
        """The config files that were read."""
        return {it.path for it in (self._given, *self._of_folder.values()) if it and it.path}

    def in_folder(self, folder: Path) -> Config:
        if self._given:
            return self._given
        folder, passed, config = absolute(folder), [], None
        for above in (folder, *folder.parents):
            passed.append(above)
            if config := self._of_folder.get(above) or _config_in(above):
                break
        self._of_folder |= dict.fromkeys(passed, config or Config())
        return self._of_folder[folder]

    def excludes(self, path: Path) -> bool:
        config = self.in_folder(absolute(path).parent)
        return bool(config.exclude) and config.matches(config.exclude, path)

    def settings(self, path: Path, clip: str | None = None) -> Settings:
        config = self.in_folder(absolute(path).parent)
        sections = [
            section
            for section in config.sections
            if (section.paths is None or config.matches(section.paths, path))
            and (section.clips is None or (clip and clip_matches(section.clips, clip)))
        ]
        # As in ruff, --select replaces the top of the config, and leaves its overrides in force.
        chosen = Section(select=self.flags.select)
        stack = [*sections[:1], chosen, *sections[1:], replace(self.flags, select=None)]
        settings = reduce(lambda so_far, section: so_far.under(section, clip), stack, Settings())
        return replace(settings, enabled=settings.enabled & (chosen.select or settings.enabled))

    def judged(self, path: Path, findings: Iterable[Finding]) -> list[Finding]:
        """The `findings` about `path` whose rules are on, with their file and their severity."""
        settings, file = cache(lambda clip: self.settings(path, clip)), shown(path)
        return [
            replace(it, file=file, severity=settings(it.clip).severity.get(it.rule, it.severity))
            for it in findings
            if it.rule in settings(it.clip).enabled
        ]

    def wanted(self, path: Path, skipped: Iterable[Skipped]) -> list[Skipped]:
        """What was `skipped` in `path`, with its file filled in, except for rules that are off."""
        enabled, file = cache(lambda clip: self.settings(path, clip).enabled), shown(path)
        return [
            replace(it, file=file)
            for it in skipped
            if it.rule is None or it.rule in enabled(it.clip)
        ]


def given_config(written: str | os.PathLike[str] | None, isolated: bool) -> Config | None:
    """What --config or --isolated asks for; None leaves each file to find its own."""
    if not written:
        return Config() if isolated else None
    path = typed_path(written)
    if config := _read(path, is_optional=False):
        return config
    raise InputError(f"{shown(path)}: there is no [tool.iktools] table")


def _config_in(folder: Path) -> Config | None:
    files = (folder / name for name in CONFIG_NAMES)
    return next(filter(None, (_read(path, is_optional=True) for path in files)), None)


def _read(path: Path, is_optional: bool) -> Config | None:
    """None if there is no such file, or it is a pyproject.toml that is not about iktools."""
    try:
        is_empty = path.stat().st_size == 0 and path.is_file()
    except (OSError, ValueError):
        if is_optional:
            return None
        is_empty = False
    with located(shown(path)):
        text = "" if is_empty else read_text(path)
        is_shared = path.name == "pyproject.toml"
        data = {} if is_shared and "iktools" not in text else _parse_toml(text)
        is_nested = isinstance(data.get("tool"), dict) and "iktools" in data["tool"]
        if is_shared and not is_nested:
            return None
        from iktools.checking.config_file import build_config  # pydantic is slow to import

        with located("tool.iktools" if is_nested else None):
            return build_config(data["tool"]["iktools"] if is_nested else data, absolute(path))


def _parse_toml(text: str) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError("the TOML is nested too deeply") from None
    except ValueError as error:
        cause = str(error)[:1].lower() + str(error)[1:]
        if repeat := re.match(r"cannot overwrite a value \(at (?:line (\d+))?", cause):
            lines = text.split("\n")
            line = int(repeat[1] or len(lines))  # or it is at the end of the document
            key = quoted(lines[line - 1].partition("=")[0].strip())
            raise InputError(f"line {line}: the key {key} is repeated") from None
        is_about_backslash = "unescaped" in cause or "hex value" in cause
        hint = ". Write paths with /, or in 'single quotes'." if is_about_backslash else ""
        raise InputError(f"not valid TOML: {cause}{hint}") from None
