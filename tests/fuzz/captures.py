"""Damaged copies of the sample FBX and BVH."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from iktools.formats import decode, encode
from iktools.formats.fbx.records import encode as encode_field
from iktools.formats.fbx.records import read_tree
from iktools.rig.character import Character
from iktools.rig.motion import Motion
from tests.fuzz.mutations import NUMBERS, TEXTS, mutated_bytes
from tests.fuzz.seeds import SAMPLES
from tests.support.fbx import as_text, sample_with

_NUMBERS = (*NUMBERS, 1e308, np.nan, np.inf)
_WORDS = ("{", "}", "JOINT", "ROOT a", "End Site", "OFFSET", "CHANNELS 0", "Xscale", "MOTION", "\n")
_COMMANDS = [
    ("bones", "{}"),
    ("bones", "{}", "--clip", "@0", "--time", "0.1", "--unit", "cm", "--up", "z"),
    ("bones", "humanoid.glb", "--clip-file", "{}"),
    ("reach", "{}", "leftleg", "0.1,0.3,0", "--clip", "@0", "--sweep", "--to", "0.1"),
    ("check", "{}"),
    ("diff", "humanoid.glb", "{}"),
    ("bake", "{}", "-o", "baked.glb"),
    ("bake", "{}", "--clip", "@0", "--lock-feet", "-o", "baked.{suffix}", "--force"),
]


@cache
def short_fbx():
    """The sample with a few frames of its walk."""
    path = Path("seed.fbx")
    rig = decode(path, sample_with({}, takes=False))
    whole = decode(path, (SAMPLES / "humanoid.fbx").read_bytes())
    walk = replace(whole.clips[2], rest=rig.skeleton.rest)
    times = np.arange(7) / 30
    motion = Motion.of_poses(Character(rig), times, walk.sample(times), "walk")
    return encode(rig, [motion], path).data


@cache
def short_bvh():
    lines = (SAMPLES / "walk.bvh").read_text().replace("Frames: 91", "Frames: 7").splitlines()
    return "\n".join(lines[:-84]) + "\n"


def damaged_fbx(random):
    part = random.choice(("records", "records", "records", "bytes", "text"))
    if part == "records":
        data = _mutated_records(short_fbx(), random)
    else:
        data = mutated_bytes(short_fbx() if part == "bytes" else as_text(short_fbx()), random)
    return f"fbx {part}", "case.fbx", data, _COMMANDS


def damaged_bvh(random):
    if random.random() < 0.3:
        return "bvh bytes", "case.bvh", mutated_bytes(short_bvh().encode(), random), _COMMANDS
    lines = [line.split() for line in short_bvh().splitlines()]
    for _ in range(random.choice((1, 1, 2, 8))):
        offsets = [words for words in lines if words[0] == "OFFSET"]
        words = random.choice(random.choice((lines, offsets, offsets, lines[-8:], lines[-8:])))
        at = random.randrange(len(words) > 3, len(words))
        pool = _NUMBERS if words[at][-1:].isdigit() and random.random() < 0.9 else (*_WORDS, *TEXTS)
        words[at] = str(random.choice(pool))
    data = "".join(" ".join(words) + "\n" for words in lines).encode(errors="replace")
    return "bvh words", "case.bvh", data, _COMMANDS


def _mutated_records(data, random):
    """The file stays well formed, so that its content is reached."""
    tree, places = read_tree(data), {}
    for owner in (owners := [tree.root]):
        owners += owner.children
        for item in owner.children:  # each kind gets its turn, however few there are of it
            kind = item.value(0) if item.name == b"P" else item.name
            places.setdefault(kind, []).append((owner, item))
    for _ in range(random.choice((1, 2, 4, 8))):
        alike = places[random.choice(list(places))]
        (owner, item), (_, other) = random.choice(alike), random.choice(alike)
        if random.random() < 0.15 or not item.fields:
            owner.children = [child for child in owner.children if child is not item]
            continue
        at = random.randrange(max(len(item.fields) - 3, 0), len(item.fields))
        borrowed = random.random() < 0.3 and other.fields
        item.fields[at] = random.choice(borrowed) if borrowed else _odd(item.fields[at], random)
    return tree.to_bytes()


def _odd(field, random):
    number, kind = random.choice(_NUMBERS), field[:1]
    whole = random.choice((0, 1, -1, 2, 6, 2**31 - 1))
    if kind in b"ildf":
        with np.errstate(over="ignore"):
            dtype = {b"i": np.int32, b"l": np.int64, b"d": np.float64, b"f": np.float32}[kind]
            count = int.from_bytes(field[1:5], "little")
            return encode_field(np.full(count, number if kind in b"df" else whole, dtype))
    if kind == b"S":
        return encode_field(random.choice(TEXTS).encode(errors="replace"))
    long = np.int64(whole * random.choice((1, 2**32)))
    return encode_field({b"D": float(number), b"L": long}.get(kind, whole))
