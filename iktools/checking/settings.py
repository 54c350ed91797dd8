"""The settings that hold for one file or clip, and the patterns that pick them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from iktools.diagnose.catalogue import RULES
from iktools.diagnose.clip_rules import ClipSettings
from iktools.diagnose.findings import Severity, Thresholds
from iktools.formats.files import absolute, shown
from iktools.rig.clip import clip_matches

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


@dataclass(frozen=True)
class Section:
    """The top of a config, one of its overrides, or the flags. None leaves a value as it was."""

    paths: Sequence[str] | None = None
    clips: Sequence[str] | None = None
    select: frozenset[str] | None = None
    extend_select: frozenset[str] = frozenset()
    ignore: frozenset[str] = frozenset()
    severity: Mapping[str, Severity] = field(default_factory=dict)
    thresholds: Thresholds = field(default_factory=dict)
    roles: Mapping[str, str] = field(default_factory=dict)
    required_roles: Sequence[str] | None = None
    loops: Sequence[str] | None = None
    locomotion: Sequence[str] | None = None
    not_locomotion: Sequence[str] | None = None
    model: Path | None = None


@dataclass(frozen=True)
class Settings:
    enabled: frozenset[str] = frozenset(RULES)
    severity: Mapping[str, Severity] = field(default_factory=dict)
    thresholds: Thresholds = field(default_factory=dict)
    roles: Mapping[str, str] = field(default_factory=dict)
    required_roles: Sequence[str] = ()
    loops: bool = False
    locomotion: bool | None = None
    model: Path | None = None  # that plays the file's clips

    @property
    def for_clip_rules(self) -> ClipSettings:
        return ClipSettings(self.loops, self.locomotion, self.thresholds)

    def under(self, section: Section, clip: str | None) -> "Settings":
        """These settings, with what `section` changes for `clip`."""

        def names_clip(patterns: Sequence[str] | None) -> bool:
            return clip is not None and clip_matches(patterns or (), clip)

        selected = self.enabled if section.select is None else section.select
        required = section.required_roles
        locomotion = True if names_clip(section.locomotion) else self.locomotion
        return Settings(
            (selected | section.extend_select) - section.ignore,
            {**self.severity, **section.severity},
            {
                rule: {**self.thresholds.get(rule, {}), **section.thresholds.get(rule, {})}
                for rule in {*self.thresholds, *section.thresholds}
            },
            {**self.roles, **section.roles},
            self.required_roles if required is None else required,
            self.loops if section.loops is None else names_clip(section.loops),
            False if names_clip(section.not_locomotion) else locomotion,
            section.model or self.model,
        )


@dataclass(frozen=True)
class Config:
    path: Path | None = None  # None where no file was found
    sections: Sequence[Section] = ()
    exclude: Sequence[str] = ()
    fail_on: Severity = "error"
    baseline: Path | None = None

    def matches(self, patterns: Sequence[str], path: Path) -> bool:
        """Patterns start at the config's folder, or for a file outside it at the working folder."""
        is_inside = self.path and absolute(path).is_relative_to(self.path.parent)
        return path_matches(patterns, path, self.path.parent if self.path and is_inside else Path())


def path_matches(patterns: Iterable[str], path: Path, folder: Path) -> bool:
    """As in a .gitignore in `folder`, but in any letter case, and with no `!` or comment."""
    name = shown(path, folder).casefold()
    return _path_spec(tuple(patterns)).match_file(name)


@cache
def _path_spec(patterns: tuple[str, ...]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    lines = []
    for pattern in patterns:
        line = pattern.casefold().replace("\\", "/").rstrip("/")
        line = re.sub(r"^\./|^\.$", "/", line).replace("/./", "/")
        # A bracket may be a set of letters, or be in the file's name.
        for each in ("**",) if line in ("", "/") else (line, line.replace("[", "\\[")):
            lines.append(re.sub(r"^[!#]", r"\\\g<0>", each))
    return GitIgnoreSpec.from_lines(lines)
