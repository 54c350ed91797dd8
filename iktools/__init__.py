"""Why inverse kinematics looks wrong, in numbers.

Each command is a function here, and returns the record that its `--json` prints. These names
are the whole public API; the modules below them may change.
"""

from typing import TYPE_CHECKING

from iktools.errors import IktoolsError, InputError

__version__ = "0.1.0"

if TYPE_CHECKING:
    from iktools.api.bake import bake
    from iktools.api.bake_report import BakeFigures, BakeReport
    from iktools.api.bones import BonesReport, bones
    from iktools.api.check import CheckReport, check
    from iktools.api.clips import ClipsReport, clips
    from iktools.api.diff import DiffReport, diff
    from iktools.api.draw import DrawReport, draw
    from iktools.api.export import ExportReport, export
    from iktools.api.fix import FixReport, fix
    from iktools.api.init import InitReport, init
    from iktools.api.local_transforms import local_transforms
    from iktools.api.reach import ReachClips, ReachReport, ReachSweep, reach
    from iktools.api.reach_groups import ReachGroup
    from iktools.api.retarget import RetargetReport, retarget
    from iktools.api.rules import RulesReport, rules
    from iktools.api.samples import SamplesReport, samples
    from iktools.api.schema import schema
    from iktools.api.smoke import SmokeReport, smoke
    from iktools.api.state import StateClips, StateReport, StateSweep, state
    from iktools.diagnose.findings import Finding
    from iktools.scene.components.body.reading import BodyState
    from iktools.scene.components.chain.component import ChainState
    from iktools.scene.components.turn.component import TurnState
    from iktools.scene.reading import ComponentState

# Each name is imported when first used, so that a command loads only its own code.
_EXPORTS = {
    "api.bake": ("bake",),
    "api.bake_report": ("BakeFigures", "BakeReport"),
    "api.bones": ("BonesReport", "bones"),
    "api.check": ("CheckReport", "check"),
    "api.clips": ("ClipsReport", "clips"),
    "api.diff": ("DiffReport", "diff"),
    "api.draw": ("DrawReport", "draw"),
    "api.export": ("ExportReport", "export"),
    "api.fix": ("FixReport", "fix"),
    "api.init": ("InitReport", "init"),
    "api.local_transforms": ("local_transforms",),
    "api.reach": ("ReachClips", "ReachReport", "ReachSweep", "reach"),
    "api.reach_groups": ("ReachGroup",),
    "api.retarget": ("RetargetReport", "retarget"),
    "api.rules": ("RulesReport", "rules"),
    "api.samples": ("SamplesReport", "samples"),
    "api.schema": ("schema",),
    "api.smoke": ("SmokeReport", "smoke"),
    "api.state": ("StateClips", "StateReport", "StateSweep", "state"),
    "diagnose.findings": ("Finding",),
    "scene.reading": ("ComponentState",),
    "scene.components.chain.component": ("ChainState",),
    "scene.components.turn.component": ("TurnState",),
    "scene.components.body.reading": ("BodyState",),
}

__all__ = [
    "BakeFigures",
    "BakeReport",
    "BodyState",
    "BonesReport",
    "ChainState",
    "CheckReport",
    "ClipsReport",
    "ComponentState",
    "DiffReport",
    "DrawReport",
    "ExportReport",
    "Finding",
    "FixReport",
    "IktoolsError",
    "InitReport",
    "InputError",
    "ReachClips",
    "ReachGroup",
    "ReachReport",
    "ReachSweep",
    "RetargetReport",
    "RulesReport",
    "SamplesReport",
    "SmokeReport",
    "StateClips",
    "StateReport",
    "StateSweep",
    "TurnState",
    "bake",
    "bones",
    "check",
    "clips",
    "diff",
    "draw",
    "export",
    "fix",
    "init",
    "local_transforms",
    "reach",
    "retarget",
    "rules",
    "samples",
    "schema",
    "smoke",
    "state",
]

if not TYPE_CHECKING:  # so that a type checker still catches a misspelt name

    def __getattr__(name: str) -> object:
        from importlib import import_module

        for module, names in _EXPORTS.items():
            if name in names:
                return getattr(import_module(f"iktools.{module}"), name)
        raise AttributeError(f"module 'iktools' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
