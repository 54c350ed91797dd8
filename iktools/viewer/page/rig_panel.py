"""The controls of one rig: the clip that it plays, and a new chain."""

import viser

from iktools.rig.character import Character
from iktools.viewer.drawing.overlay import shows_bones
from iktools.viewer.editing.chains import likely_chain, with_chain
from iktools.viewer.editing.json_edits import Json, value_at, with_value
from iktools.viewer.editing.session import Session
from iktools.viewer.page.controls import Controls, set_value


class RigPanel:
    def __init__(self, controls: Controls, session: Session) -> None:
        self._controls, self._session = controls, session
        self._outer = controls.gui.add_folder("Rig", expand_by_default=session.source.is_bare)
        self._inner: viser.GuiFolderHandle | None = None
        self._built_from: object = None
        self.entity = 0  # the chosen one, by its place in the scene
        self._ends: dict[str, int] = {}

    def show(self) -> None:
        session = self._session
        if self._built_from is not session.source:
            self._built_from = session.source
            self._choose(0)
        if self._inner:
            played = value_at(session.data, ("entities", self.entity, "animation"))
            chosen = self._animations.index(played) if played in self._animations else 0
            set_value(self._clip, self._clip.options[chosen])

    def _choose(self, index: int) -> None:
        controls, scene = self._controls, self._session.scene
        rigs = [
            (number, entity, entity.character)
            for number, entity in enumerate(scene.entities)
            if entity.character and entity.character.skeleton.bones and shows_bones(scene, entity)
        ]
        if self._inner:
            self._inner.remove()
        self._inner, self._outer.visible = None, bool(rigs)
        if not rigs:
            return
        self.entity, _, character = rigs[index]
        with self._outer:
            self._inner = controls.gui.add_folder(None)
        with self._inner:
            if len(rigs) > 1:
                controls.choice(
                    "Entity", (entity.name for _, entity, _ in rigs), index, self._choose
                )
            self._build_clips(character)
            self._build_new_chain(character)

    def _build_clips(self, character: Character) -> None:
        clips, source = character.rig.clips, self._session.source
        opened = value_at(source.data, ("entities", self.entity, "animation"))
        names = [clip.label for clip in clips]
        self._animations: list[Json | None] = [opened]
        for index, name in enumerate(names):
            self._animations.append({"clip": name if names.count(name) == 1 else f"@{index}"})
        first = "(as opened)" if opened else "(none)"
        self._clip = self._controls.choice("Clip", [first, *names], 0, self._play)
        self._clip.visible = bool(clips)

    def _build_new_chain(self, character: Character) -> None:
        bones = character.skeleton.bones
        names = [character.skeleton.label(bone) for bone in bones]
        for end, joint in zip(("Root", "Tip"), likely_chain(character), strict=True):
            self._ends[end] = joint

            def choose(index: int, end: str = end) -> None:
                self._ends[end] = bones[index]

            self._controls.choice(end, names, bones.index(joint) if joint in bones else 0, choose)
        self._controls.button("Add chain", lambda _: self._add_chain())

    def _play(self, index: int) -> None:
        session, place = self._session, ("entities", self.entity)
        # An entity has either an animation or a captured pose.
        pose = None if index else value_at(session.source.data, (*place, "pose"))
        data = with_value(session.data, (*place, "pose"), pose)
        session.replace_all(with_value(data, (*place, "animation"), self._animations[index]))
        session.seek(0.0)

    def _add_chain(self) -> None:
        session, ends = self._session, self._ends.values()
        session.replace_all(with_chain(session.data, session.shot, self.entity, *ends))
