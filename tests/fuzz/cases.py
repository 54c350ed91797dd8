"""A case is one damaged file and one command that reads it. Its number decides both."""

import json
from dataclasses import dataclass
from random import Random

from tests.fuzz import engines, meshes, seeds
from tests.fuzz.captures import damaged_bvh, damaged_fbx
from tests.fuzz.mutations import damaged_text, mutated_bytes, mutated_floats, mutated_json
from tests.support.gltf import GltfBuilder

_SWEEP = ("--sweep", "--to", "0.1")
_BODY = [
    ("bones", "{}"),
    ("bones", "{}", "ankle", "--clip", "walk", "--time", "0.1"),
    ("reach", "{}", "rightarm", "-0.3,1.2,0.2"),
    ("reach", "{}", "leftleg", "0.1,0.3,0", "--clip", "@1", *_SWEEP),
    ("state", "ik_doorknob.json", "--model", "{}"),
    ("state", "ik_grounded.json", "--model", "{}", *_SWEEP),
    ("bones", "humanoid.glb", "--clip-file", "{}", "--clip", "walk"),
    ("check", "{}"),
    ("diff", "humanoid.glb", "{}"),
    ("clips", "{}"),
    ("fix", "{}", "--dry-run"),
    ("retarget", "humanoid.glb", "{}", "--clips", "walk", "-o", "baked.glb"),
    ("retarget", "{}", "humanoid.glb", "--clips", "walk", "-o", "baked.glb"),
    *(("export", "{}", "--for", it, "-o", "-") for it in ("blender", "three", "godot")),
]
_RIG_COMMANDS = {
    "humanoid.glb": _BODY,
    "vrm.glb": _BODY,
    "vrma.glb": [("bones", "{}"), ("bones", "humanoid.glb", "--clip-file", "{}", "--clip", "@0")],
    "fox.glb": [("bones", "{}", "--clip", "@0"), ("state", "ik_chain.json", "--model", "{}")],
    "crane.glb": [("bones", "{}"), ("reach", "{}", "Turret..Hook", "1,2,1"), ("check", "{}")],
    "bumps.glb": meshes.COMMANDS,
    "packed.glb": meshes.COMMANDS,
}
_SCENE_COMMANDS = [
    ("state", "{}", "--time", "0.1"),
    ("state", "{}", "--rest", "--bones", "--trace"),
    ("state", "{}", *_SWEEP),
    ("bones", "{}", "--solved", "--space", "unreal"),
    ("check", "{}"),
    ("bake", "{}", "-o", "baked.glb"),
]


@dataclass(frozen=True)
class Case:
    kind: str
    name: str
    data: bytes
    arguments: tuple[str, ...]


class Cases:
    """Writes the healthy files into `folder`, where the commands are to be run."""

    def __init__(self, folder):
        self._rigs, self._scenes = seeds.rigs(), seeds.scenes()
        self._folder = folder
        for name, rig in self._rigs.items():
            rig.save(folder / name)
        for name, scene in self._scenes.items():
            (folder / name).write_text(json.dumps(scene))
        for name, text in engines.HEALTHY.items():
            (folder / name).write_text(text)
        for suffix in ("glb", "gltf", "obj", "stl", "ply"):
            walk = json.dumps(self._scenes["ik_walk.json"]).replace("bumps.glb", f"case.{suffix}")
            (folder / f"on_case_{suffix}.json").write_text(walk)

    def numbered(self, number):
        random = Random(number)
        shares = {self._rig: 10, self._scene: 7, damaged_fbx: 1, damaged_bvh: 2}
        shares |= {engines.damaged_project_file: 6, engines.damaged_recording: 2}
        shares |= dict.fromkeys((_side_file, _config, _baseline, meshes.damaged_mesh), 1)
        make = random.choices(list(shares), list(shares.values()))[0]
        kind, name, data, commands = make(random)
        command = random.choice(commands)
        arguments = [word.format(name, suffix=name.partition(".")[2]) for word in command]
        wants_json = random.random() < 0.7
        return Case(kind, name, data, (*arguments, *["--json"] * wants_json))

    def _rig(self, random):
        seed = random.choice(list(self._rigs))
        gltf, part = GltfBuilder(), random.choice(("structure", "structure", "numbers", "bytes"))
        gltf.json, gltf.binary = self._rigs[seed].json, self._rigs[seed].binary
        if part == "structure":
            buffers = {"buffers": [{"byteLength": len(gltf.binary)}]}
            # Most of the JSON describes accessors, which would otherwise draw most of the faults.
            key = random.choice(["nodes", *gltf.json])
            gltf.json = gltf.json | mutated_json({key: gltf.json[key]}, random)
            if random.random() < 0.02:
                gltf.json |= mutated_json(buffers, random)
        elif part == "numbers":
            gltf.binary = mutated_floats(gltf.binary, random)
        name = random.choice(("case.glb", "case.gltf"))
        data = gltf.save(self._folder / name).read_bytes()
        data = mutated_bytes(data, random) if part == "bytes" else data
        return f"{name[5:]} {part}", name, data, _RIG_COMMANDS[seed]

    def _scene(self, random):
        scene = self._scenes[random.choice(list(self._scenes))]
        return "scene", "case.json", damaged_text(scene, random), _SCENE_COMMANDS


def _side_file(random):
    kind, data, flag = random.choice(
        [("roles", seeds.ROLES, "--roles"), ("pose", seeds.POSE, "--pose-file")]
    )
    commands = [("bones", "humanoid.glb"), ("reach", "humanoid.glb", "leftarm", "2,1,0")]
    commands = [(*command, flag, "{}") for command in commands]
    return kind, "case.json", damaged_text(data, random), commands


def _config(random):
    commands = [("check", rig, "--config", "{}") for rig in ("humanoid.glb", "crane.glb")]
    return "config", "case.toml", damaged_text(seeds.CONFIG, random, as_toml), commands


def _baseline(random):
    commands = [
        ("check", "humanoid.glb", flag, "{}") for flag in ("--baseline", "--write-baseline")
    ]
    return "baseline", "case.json", damaged_text(seeds.BASELINE, random), commands


def as_toml(table):
    return "".join(f"{json.dumps(key)} = {_toml_value(value)}\n" for key, value in table.items())


def _toml_value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(as_toml(value).splitlines()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml_value, value)) + "]"
    if value is None:  # TOML has no null, and JSON no dates
        return "1979-05-27"
    return repr(value) if isinstance(value, float) else json.dumps(value)
