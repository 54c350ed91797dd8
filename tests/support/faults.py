"""An editable copy of a rig, for contacts faults and changes in it.

draft = tiny_body()  # or Draft(real_rig("soldier"))
draft.turn("leftleg", LEFT, -20)
findings = check_rig(draft.character())

A bone is a role, a name or an index. Directions are in the model's space at rest.
"""

from dataclasses import replace

import numpy as np

from iktools.diagnose.clip_rules import check_motions
from iktools.formats import load
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import column
from iktools.rig.character import Character
from iktools.rig.clip import Clip
from iktools.rig.model import Rig
from iktools.rig.motion import Motion
from iktools.rig.pose import Pose
from iktools.rig.skeleton import NO_PARENT, build_skeleton
from iktools.rig.tracks import Track
from tests.support.real_rigs import SAMPLES

LEFT, UP, AHEAD = vectors.X, vectors.Y, vectors.Z
PARTS = ("translation", "rotation", "scale")
TRUNK = [
    ("Hips", None, (0, 1, 0)),
    ("Spine", "Hips", (0, 0.2, 0)),
    ("Neck", "Spine", (0, 0.3, 0)),
    ("Head", "Neck", (0, 0.1, 0)),
]
LEFT_SIDE = [
    ("Arm", "Spine", (0.2, 0.25, 0)),
    ("ForeArm", "Arm", (0.3, 0, -0.02)),
    ("Hand", "ForeArm", (0.3, 0, 0.02)),
    ("UpLeg", "Hips", (0.1, 0, 0)),
    ("Leg", "UpLeg", (0, -0.45, 0.03)),
    ("Foot", "Leg", (0, -0.45, -0.03)),
    ("ToeBase", "Foot", (0, -0.08, 0.15)),
]


def turn_of(axis, degrees):
    """(4, count)"""
    return quaternions.about(vectors.unit(axis), np.radians(np.atleast_1d(degrees).astype(float)))


class Draft:
    """Bones are dicts, in the order of the rig's joints. Clips are lists of [name, tracks]."""

    def __init__(self, rig=None):
        self.bones, self.clips, self.roles, self.source = [], [], {}, rig
        if rig is None:
            return
        skeleton = rig.skeleton
        for joint, name in enumerate(skeleton.names):
            rest = {part: getattr(skeleton.rest, part)[:, joint].copy() for part in PARTS}
            parent, is_bone = skeleton.parents[joint], skeleton.is_bone[joint]
            self.bones.append({"name": name, "parent": parent, "is_bone": is_bone, **rest})
        self.clips = [[clip.name, list(clip.tracks)] for clip in rig.clips]
        character = Character(rig)
        self.roles = character.role_joints
        self.left = vectors.cross(character.body.up, character.body.forward)

    def index(self, bone):
        if isinstance(bone, int):
            return bone
        names = [it["name"] for it in self.bones]
        return self.roles[bone] if bone in self.roles else names.index(bone)

    def __getitem__(self, bone):
        return self.bones[self.index(bone)]

    def add(self, name, parent, translation=(0, 0, 0)):
        above = NO_PARENT if parent is None else self.index(parent)
        rest = column(translation), quaternions.IDENTITY.copy(), np.ones((3, 1))
        bone = {"name": name, "parent": above, "is_bone": True}
        self.bones.append(bone | dict(zip(PARTS, rest, strict=True)))
        return len(self.bones) - 1

    def remove(self, bone):
        """It stays as a node, but neither it nor anything below it is a bone."""
        top, skeleton = self.index(bone), self.rig().skeleton
        for joint, node in enumerate(skeleton.nodes):
            if node == top or skeleton.is_below(joint, skeleton.joint_of_node[top]):
                self.bones[node] |= {"is_bone": False, "name": ""}

    def world(self, bone):
        """(3, 4, 1)"""
        if bone == NO_PARENT:
            return transforms.IDENTITY
        it = self[bone]
        return transforms.multiply(self.world(it["parent"]), self._local(it))

    def _local(self, bone):
        return transforms.compose(*(bone[part] for part in PARTS))

    def _inside(self, bone, direction):
        return transforms.apply_to_vector(transforms.inverse(self.world(bone)), direction)

    def reparent(self, bone, parent):
        """It stays where it is."""
        local = transforms.multiply(transforms.inverse(self.world(parent)), self.world(bone))
        self[bone].update(zip(PARTS, transforms.decompose(local), strict=True))
        self[bone]["parent"] = self.index(parent)

    def wrap(self, rotation=quaternions.IDENTITY, scale=(1, 1, 1), translation=(0, 0, 0)):
        """Put everything under a new node."""
        tops = [bone for bone in self.bones if bone["parent"] == NO_PARENT]
        node = self.add("wrapper", None, translation)
        self.bones[node].update(rotation=rotation, scale=column(scale), is_bone=False)
        for bone in tops:
            bone["parent"] = node
        return self

    def turn(self, bone, axis, degrees):
        turn = turn_of(self._inside(bone, axis), degrees)
        self[bone]["rotation"] = quaternions.multiply(self[bone]["rotation"], turn)

    def roll(self, bone, turn):
        """Give a bone other axes, and leave the rig looking and moving as it did."""
        index, back = self.index(bone), quaternions.inverse(turn)

        def edited(joint, part, values):
            if joint == index and part == "rotation":
                return quaternions.multiply(values, turn)
            if self.bones[joint]["parent"] != index or part == "scale":
                return values
            return (quaternions.multiply if part == "rotation" else quaternions.rotate)(
                back, values
            )

        for joint, it in enumerate(self.bones):
            it.update({part: edited(joint, part, it[part]) for part in PARTS})
        for clip in self.clips:
            clip[1] = [
                replace(it, values=edited(it.joint, it.property, it.values.T.astype(float)).T)
                for it in clip[1]
            ]

    def tracks(self, clip):
        if clip not in (name for name, _ in self.clips):
            self.clips.append([clip, []])
        return next(tracks for name, tracks in self.clips if name == clip)

    def keep(self, clip):
        self.clips = [[clip, self.tracks(clip)]]
        return self

    def key_times(self, clip):
        return max((track.times for track in self.tracks(clip)), key=len)

    def sample(self, clip, bone, part, times):
        self.tracks(clip)
        rig = self.rig()
        pose = next(it for it in rig.clips if it.name == clip).sample(times)
        return getattr(pose, part)[:, rig.skeleton.joint_of_node[self.index(bone)]]

    def key(self, clip, bone, part, times, values, interpolation="LINEAR"):
        """`values` are (components, keys)."""
        tracks, joint = self.tracks(clip), self.index(bone)
        tracks[:] = [it for it in tracks if (it.joint, it.property) != (joint, part)]
        stored = np.asarray(times, dtype=np.float32).astype(float)
        tracks.append(Track(joint, part, interpolation, stored, np.transpose(values)))

    def key_turns(self, clip, bone, axis, times, degrees, interpolation="LINEAR"):
        """Turn a bone further than the clip already does."""
        times = np.asarray(times, dtype=float)
        turns = turn_of(self._inside(bone, axis), degrees)
        rotations = quaternions.multiply(self.sample(clip, bone, "rotation", times), turns)
        self.key(clip, bone, "rotation", times, rotations, interpolation)

    def key_shifts(self, clip, bone, times, shifts):
        """Move a bone by (3, keys) more than the clip already does."""
        times = np.asarray(times, dtype=float)
        moves = self._inside(self[bone]["parent"], shifts)
        places = self.sample(clip, bone, "translation", times) + moves
        self.key(clip, bone, "translation", times, places)

    def rig(self, order=None):
        """`order` lists the bones in the order that their nodes shall have."""
        order = list(range(len(self.bones))) if order is None else list(order)
        node_of = {NO_PARENT: NO_PARENT} | {index: node for node, index in enumerate(order)}
        bones = [self.bones[index] for index in order]
        skeleton = build_skeleton(
            [bone["name"] for bone in bones],
            [node_of[bone["parent"]] for bone in bones],
            Pose(*(np.stack([bone[part] for bone in bones], axis=1) for part in PARTS)),
            [node for node, bone in enumerate(bones) if bone["is_bone"]],
        )
        joints = [skeleton.joint_of_node[node_of[index]] for index in range(len(bones))]
        clips = []
        for name, tracks in self.clips:
            moved = [replace(track, joint=joints[track.joint]) for track in tracks]
            duration = max((float(track.times[-1]) for track in tracks), default=0.0)
            clips.append(Clip(name, len(clips), duration, skeleton.rest, moved.copy))
        if self.source is None:
            return Rig(skeleton, clips, has_skin=True)
        roles = {role: joints[joint] for role, joint in self.source.declared.roles.items()}
        declared = replace(self.source.declared, roles=roles)
        return replace(
            self.source, skeleton=skeleton, clips=clips, declared=declared, read_meshes=tuple
        )

    def character(self, order=None):
        return Character(self.rig(order))


def tiny_body():
    """A healthy T-pose of 18 bones that faces +Z, with legs of 0.9 m."""
    draft = Draft()
    for bone in TRUNK:
        draft.add(*bone)
    for side, sign in (("Left", 1), ("Right", -1)):
        for name, parent, (x, y, z) in LEFT_SIDE:
            above = parent if parent in ("Hips", "Spine") else side + parent
            draft.add(side + name, above, (sign * x, y, z))
    return Draft(draft.rig())


def sample_walker():
    """Our own humanoid with only its walk, which is in place at 1.2 m/s and lasts 1 s."""
    return Draft(load(SAMPLES / "humanoid.glb")).keep("walk")


def check_clips(character, clips):
    """The clip rules' findings for (clip, settings) pairs."""
    return check_motions((Motion.of_clip(character, clip), settings) for clip, settings in clips)
