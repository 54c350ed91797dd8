"""The keys of iktools.toml."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from iktools.checking.settings import Config, Section
from iktools.diagnose.catalogue import GROUPS, RULES, find_rule, rules_named
from iktools.diagnose.findings import SEVERITIES, Severity
from iktools.errors import InputError, unknown
from iktools.formats.files import beside
from iktools.formats.validation import (
    Name,
    NotNegative,
    StrictModel,
    any_case,
    branch,
    branch_by,
    validate,
)
from iktools.rig.character import find_override_name
from iktools.rig.references import find_role_name

CONFIG_VERSION = 1

Value = TypeVar("Value")


def _checked_by(check: Callable[[Value], object]) -> AfterValidator:
    """Lets pydantic say where the InputError of `check` is."""

    def validator(value: Value) -> Value:
        try:
            check(value)
        except InputError as error:
            raise ValueError(str(error)) from None
        return value

    return AfterValidator(validator)


def _require_readable(version: int) -> None:
    if version != CONFIG_VERSION:
        raise InputError(f"this iktools reads version {CONFIG_VERSION} configs, not {version}")


def _require_known_thresholds(by_rule: dict[str, Any]) -> None:
    for name, values in by_rule.items():
        rule = find_rule(name)
        for key in _by_name(values):
            if key not in rule.thresholds:
                raise InputError(f"{rule.name}: {unknown('threshold', key, rule.thresholds)}")


def _by_name(values: float | dict[str, float]) -> dict[str, float]:
    return values if isinstance(values, dict) else {"limit": values}


def _all_or_none(value: Any) -> Any:
    return (["*"] if value else []) if isinstance(value, bool) else value


def _one_of(names: list[str]) -> Any:
    return Field(json_schema_extra={"enum": list(names)})


Selector = Annotated[
    str, _checked_by(lambda name: rules_named([name])), _one_of([*RULES, *GROUPS, "all"])
]
Role = Annotated[str, _checked_by(find_role_name)]
RoleOrLeg = Annotated[str, _checked_by(find_override_name)]
Level = Annotated[Severity, any_case("severity", SEVERITIES)]
Patterns = list[Name]
Clips = Annotated[Patterns, BeforeValidator(_all_or_none, json_schema_input_type=Patterns | bool)]
ThresholdValues = Annotated[
    Annotated[NotNegative, branch("limit")] | Annotated[dict[str, NotNegative], branch("named")],
    branch_by(lambda value: "named" if isinstance(value, dict) else "limit"),
]


class SectionSpec(StrictModel):
    model_config = ConfigDict(alias_generator=lambda name: name.replace("_", "-"))

    select: list[Selector] | None = Field(None, description="Only these rules or groups.")
    extend_select: list[Selector] = Field([], description="These rules or groups as well.")
    ignore: list[Selector] = Field([], description="Not these rules or groups.")
    severity: dict[Selector, Level] = Field({}, description="By rule or group.")
    thresholds: Annotated[dict[str, ThresholdValues], _checked_by(_require_known_thresholds)] = (
        Field({}, description="By rule: its limit, or a table of its thresholds.")
    )
    roles: dict[RoleOrLeg, Name] = Field({}, description="The bone that has each role.")
    required_roles: list[Role] | None = Field(None, description="Roles that a rig must have.")
    loops: Clips | None = Field(None, description="The clips that loop.")
    locomotion: Clips | None = Field(None, description="The clips that walk or run.")
    not_locomotion: Clips | None = Field(None, description="The clips whose feet may slide.")

    def section(self, paths: Patterns | None = None, clips: Patterns | None = None) -> Section:
        return Section(
            paths,
            clips,
            None if self.select is None else rules_named(self.select),
            rules_named(self.extend_select),
            rules_named(self.ignore),
            {rule: level for name, level in self.severity.items() for rule in rules_named([name])},
            {find_rule(name).name: _by_name(values) for name, values in self.thresholds.items()},
            {find_override_name(role): bone for role, bone in self.roles.items()},
            self.required_roles,
            self.loops,
            self.locomotion,
            self.not_locomotion,
        )


class OverrideSpec(SectionSpec):
    """Other settings for some files or clips. Later overrides win."""

    paths: Patterns | None = None
    clips: Patterns | None = None
    model: Name | None = Field(None, description="The rig that plays the clips of these files.")

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.paths is None and self.clips is None:
            raise ValueError('give the "paths" or the "clips" that it is for')
        if self.clips is not None and (self.roles or self.required_roles):
            raise ValueError('roles belong to a whole rig, so they cannot go with "clips"')
        if self.clips is not None and self.model:
            raise ValueError('a model plays whole files, so it cannot go with "clips"')
        return self


class ConfigSpec(SectionSpec):
    """An iktools.toml, or the table [tool.iktools] of a pyproject.toml."""

    version: Annotated[int, _checked_by(_require_readable)] = CONFIG_VERSION
    exclude: Patterns = Field([], description="Files and folders to leave out of a folder.")
    fail_on: Level = Field("error", description="The least severity that fails the run.")
    baseline: Name | None = Field(None, description="A file of findings that are accepted.")
    overrides: list[OverrideSpec] = Field([])


def build_config(data: Any, path: Path) -> Config:
    """`data` is our table of the file `path`."""
    spec = validate(ConfigSpec, data)
    sections = [spec.section()]
    for each in spec.overrides:
        model = beside(path.parent, each.model) if each.model else None
        sections.append(replace(each.section(each.paths, each.clips), model=model))
    baseline = beside(path.parent, spec.baseline) if spec.baseline else None
    return Config(path, sections, spec.exclude, spec.fail_on, baseline)
