"""A Godot 4 scene as the JSON of one of our own, so that both take one path from there."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from iktools import capacity
from iktools.errors import InputError, listed, located
from iktools.formats.godot.imported import ImportedModel
from iktools.formats.godot.modifiers import IK_TYPES, Keys, Modifier, settings_of
from iktools.formats.godot.project import NO_PROPERTIES, Project
from iktools.formats.godot.skeletons import Skeletons, is_skeleton, transform_keys
from iktools.formats.godot.tree import Instance, Node, read_tree
from iktools.formats.text import read_text
from iktools.maths import quaternions, transforms
from iktools.maths.arrays import Floats
from iktools.rig.humanoid_names import roles_of_profile
from iktools.rig.model import Rig
from iktools.rig.skeleton import NO_PARENT

# SkeletonIK is Godot 3's, and such a scene is then refused as one.
_SETS_UP_IK = re.compile(
    rf'type="({"|".join(IK_TYPES)}|SkeletonIK)"|^(settings/\d+/(target|pole)_node|magnet) =', re.M
)
# The second kind is an add-on's, such as GodotIK.
_OTHER_MODIFIERS = re.compile(r"(Modifier|Disperser|Simulator)3D$|IK(3D)?$")


def translate(
    path: Path, text: str, load: Callable[[Path], Rig], model: Path | None
) -> tuple[Keys, frozenset[Path]]:
    """The scene, and the project's text files that it was read from. `model` replaces its rig."""
    project = Project(path)
    root = read_tree(project.read(path, text))
    stand_ins = dict.fromkeys(_solved_models(root), model) if model else {}
    entities = _Translation(root, Skeletons(project, load, stand_ins), path.parent).entities()
    return {"version": 1, "entities": entities}, frozenset(project.files)


def _solved_models(root: Node) -> list[Instance]:
    """The models that have IK nodes, and not the props that they hold. With no IK, all."""
    nodes = list(root.walk())
    holders = [it.parent.instance for it in nodes if it.type in IK_TYPES and it.parent]
    return [*filter(None, holders)] or [it.instance for it in nodes if it.instance]


def may_have_ik(path: Path) -> bool:
    """Whether a scene adds or changes an IK node, inherits one, or is too broken to tell.

    A level that only places a character does not, so that a fault is not found in every level.
    """
    try:
        text = read_text(path) if path.is_file() else ""
        if _SETS_UP_IK.search(text):
            return True
        first = re.search(r"^\[node .*", text, re.M)
        if not first or "instance=" not in first[0] or '.tscn"' not in text:
            return not first and path.is_file()
        return any(it.type in IK_TYPES for it in read_tree(Project(path).read(path, text)).walk())
    except InputError:
        return True


class _Translation:
    """Only what the IK needs becomes an entity: its skeletons, targets and poles."""

    def __init__(self, root: Node, skeletons: Skeletons, folder: Path) -> None:
        self._root = root
        self._skeletons = skeletons
        self._folder = folder
        self._ik_nodes = [node for node in root.walk() if node.type in IK_TYPES]
        self._ik_names = _short_names({node: node for node in self._ik_nodes})
        self._holders = {node: _skeleton_for(node, skeletons) for node in self._ik_nodes}
        self._rigs = dict.fromkeys(filter(None, self._holders.values())) or self._without_ik()
        self._markers = dict.fromkeys(self._followed())
        for node in self._with_carriers([*self._rigs, *self._markers]):
            self._rigs[node] = None
        loose = [node for node, holder in self._holders.items() if holder is None]
        self._names = _short_names(
            {node: node for node in (*self._markers, *loose)}
            | {node: _named_after(node, self._rigs) for node in self._rigs}
        )
        self._extra: list[Keys] = []
        self._notes: list[str] = []

    def entities(self) -> list[Keys]:
        capacity.ENTITIES.require(len(self._names))
        entities = {node: self._entity(node) for node in (*self._rigs, *self._names)}
        for node, holder in self._holders.items():
            with located(node.path):
                components = list(self._components(node, holder))
            entities[holder or node].setdefault("components", []).extend(components)
        if not entities:
            is_flat = any(node.type == "Skeleton2D" for node in self._root.walk())
            missing = "skeleton in 3D" if is_flat else "skeleton"
            raise InputError(f"the scene has no IK node and no {missing}")
        if notes := [*self._general_notes(), *self._notes]:
            next(iter(entities.values()))["notes"] = notes
        return [*entities.values(), *self._extra]

    def _without_ik(self) -> dict[Node, None]:
        """The embedded skeletons, or else the models, so that the other commands have a rig."""
        nodes = list(self._root.walk())
        models = [node for node in nodes if node.instance and not node.is_inner]
        return dict.fromkeys([node for node in nodes if is_skeleton(node)] or models)

    def _followed(self) -> Iterator[Node]:
        for node in self._ik_nodes:
            with located(node.path):
                for setting in settings_of(node):
                    for key in ("target_node", "pole_node"):
                        found = node.find(setting.text(key))
                        if found and self._skeletons.exists(found):
                            yield found

    def _with_carriers(self, nodes: list[Node]) -> Iterator[Node]:
        """The skeletons on whose bones any of `nodes` hang."""
        seen = set(nodes)
        for node in nodes:  # grows as it goes
            if bone := self._skeletons.place(node)[0]:
                yield bone[0]
                nodes += {bone[0]} - seen
                seen.add(bone[0])

    def _entity(self, node: Node) -> Keys:
        entity: Keys = {"name": self._names[node]}
        if node in self._rigs:
            with located(node.path):
                entity |= self._body(node)
        bone, transform = self._skeletons.place(node)
        if node in self._rigs:
            to_file = self._skeletons.skeleton_space(node)
            transform = transforms.multiply(transform, transforms.inverse(to_file))
        if bone:
            reference = self._skeletons.model(bone[0]).reference(bone[1])
            entity["parent"] = f"{self._names[bone[0]]}/{reference}"
        keys = transform_keys(transform)
        if node not in self._rigs and not all(keys.get("scale", ())):  # a way to hide a marker
            del keys["scale"]
        return entity | keys

    def _body(self, node: Node) -> Keys:
        model = self._skeletons.model(node)
        if model.rig.path is None:
            return {"bones": list(_inline_bones(model.rig))}
        keys: Keys = {
            "model": Path(os.path.relpath(model.rig.path, self._folder.resolve())).as_posix()
        }
        mapped = {name: model.reference(joint) for name, joint in model.profile.items()}
        return keys | ({"roles": roles} if (roles := roles_of_profile(mapped)) else {})

    def _components(self, node: Node, holder: Node | None) -> Iterator[Keys]:
        name, settings = self._ik_names[node], settings_of(node)
        misplaced = f"Godot skips this {node.type}: its parent is no Skeleton3D"
        if holder is None:
            yield {"type": "IKLookAt", "name": name, "target": [0, 0, 0], "inactive": misplaced}
            return
        if not settings:
            self._notes.append(f"{name}: it has no settings, so it does nothing.")
        for index, setting in enumerate(settings):
            label = f"{name}[{index}]" if len(settings) > 1 else name
            modifier = Modifier(
                label,
                node,
                setting,
                self._skeletons.model(holder),
                float(transforms.mean_scale(self._skeletons.place(holder)[1])[0]),
                partial(self._follow, node, label),
                partial(self._add_marker, holder),
                partial(self._note, label),
            )
            yield modifier.component() | ({} if holder is node.parent else {"inactive": misplaced})

    def _follow(self, node: Node, label: str, path: str) -> str | None:
        """A path that leads nowhere is passed on, and puts the component in error."""
        if (found := node.find(path)) in self._names:
            return self._names[found]
        if path.startswith(("/", "../" * len(node.lineage))):
            self._note(label, f"{path} is outside this scene. Check the scene that holds both")
            return None
        return path.rpartition("../")[2].replace("/", ".") or None

    def _add_marker(self, skeleton: Node, name: str, transform: Floats, is_inside: bool) -> str:
        entity: Keys = {"name": name}
        if is_inside:
            entity["parent"] = self._names[skeleton]
            transform = transforms.multiply(self._skeletons.skeleton_space(skeleton), transform)
        keys = transform_keys(transform)
        self._extra.append(
            entity | ({"position": keys.get("position", [0, 0, 0])} if is_inside else keys)
        )
        return name

    def _note(self, label: str, words: str) -> None:
        if (note := f"{label}: {words}.") not in self._notes:
            self._notes.append(note)

    def _general_notes(self) -> Iterator[str]:
        """What the running game may do that the saved scene does not show."""
        nodes = list(self._root.walk())

        def names(wanted: Callable[[Node], object]) -> str:
            return listed(dict.fromkeys(node.name for node in nodes if wanted(node)), "and")

        if scripted := names(lambda node: "script" in node.properties):
            yield (
                f"The scripts of {scripted} are not run. Targets, weights and the body are where "
                "the scene was saved; to judge what the game does with them, record it."
            )
        if any(node.type == "SkeletonIK3D" for node in self._ik_nodes):
            yield "A SkeletonIK3D runs only after a script calls start(). Here each has started."
        if players := names(lambda node: node.type in ("AnimationPlayer", "AnimationTree")):
            yield f"The animations of {players} are not played."
        if others := names(_is_not_modelled):
            yield f"What {others} do to the bones is not modelled."
        if unread := names(_is_unread_scene):
            yield f"The scenes of {unread} are missing or binary, so any IK in them is left out."
        for node in (node for node in self._rigs if node.instance):
            yield from _model_notes(self._names[node], node, self._skeletons.model(node))


def _is_not_modelled(node: Node) -> bool:
    if node.type not in IK_TYPES and _OTHER_MODIFIERS.search(node.type):
        return node.properties.flag("active", True)
    return node.properties.flag("override_pose")


def _is_unread_scene(node: Node) -> bool:
    return not node.is_inner and bool(node.instance and node.instance.written.endswith("scn"))


def _model_notes(name: str, skeleton: Node, model: ImportedModel) -> Iterator[str]:
    if model.fixes_silhouette:
        yield f"{name}: the import's fix_silhouette changes the rest pose, which is not modelled."
    saved = skeleton.properties.under("bones") if skeleton.is_inner else NO_PROPERTIES
    rest = model.rig.skeleton.rest.rotation
    # Bones are saved by Godot's own numbers, so a turn is at rest if any bone rests in it.
    turns = (saved.vector(key, quaternions.IDENTITY) for key in saved if key.endswith("/rotation"))
    if any(quaternions.angle(quaternions.relative(rest, it[:, None])).min() > 0.01 for it in turns):
        yield f"{name}: the pose that the scene saved is not applied. The IK starts from rest."


def _skeleton_for(node: Node, skeletons: Skeletons) -> Node | None:
    """Its parent, or else the one that it seems meant for.

    An import may rename a model's skeleton, which then shows by being no node of the model's file.
    """
    if node.parent is None:
        return None
    nearby = filter(is_skeleton, (*reversed(node.lineage), *node.parent.children.values()))
    found = next(nearby, None)
    if found or not node.parent.instance:
        return found
    is_a_node = not node.parent.is_inner or skeletons.exists(node.parent)
    return node.parent.find("Skeleton3D") if is_a_node else node.parent


def _named_after(skeleton: Node, skeletons: Iterable[Node]) -> Node:
    """A model's only skeleton goes by the model's name, since they are all called Skeleton3D."""
    if skeleton.instance and sum(it.instance is skeleton.instance for it in skeletons) == 1:
        return next(node for node in skeleton.lineage if node.instance is skeleton.instance)
    return skeleton


def _short_names(named_after: dict[Node, Node]) -> dict[Node, str]:
    """For each node, the shortest end of a path that no other one shares."""
    if len(set(named_after.values())) < len(named_after):
        named_after = {node: node for node in named_after}
    paths = {node: [it.name for it in other.lineage] for node, other in named_after.items()}
    ends = {
        node: ["/".join(path[-size:]) for size in range(1, len(path) + 1)]
        for node, path in paths.items()
    }
    uses = Counter(end for each in ends.values() for end in each)
    return {
        node: next((it for it in each if uses[it] == 1), each[-1]) for node, each in ends.items()
    }


def _inline_bones(rig: Rig) -> Iterator[Keys]:
    """In Godot's order, so that a bone's `@node` is its index there."""
    skeleton, local = rig.skeleton, rig.skeleton.rest.transforms()
    for joint in sorted(range(len(skeleton)), key=skeleton.nodes.__getitem__):
        bone: Keys = {"name": skeleton.names[joint]}
        if (parent := skeleton.parents[joint]) != NO_PARENT:
            bone["parent"] = skeleton.nodes[parent]
        yield bone | transform_keys(local[:, :, joint])
