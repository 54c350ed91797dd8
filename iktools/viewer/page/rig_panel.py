"""The controls of one rig: the clip that it plays, and a new chain."""

from functools import partial

from iktools.rig.character import Character
from iktools.scene.model import Entity
from iktools.viewer.chain_edits import likely_chain, new_chain
from iktools.viewer.json_edits import value_at
from iktools.viewer.overlay import shows_bones
from iktools.viewer.page.controls import Controls, Folder, set_value
from iktools.viewer.session import Session


class RigPanel:
    def __init__(self, controls: Controls, session: Session) -> None:
        self._controls, self._session = controls, session
        self._section = Folder(controls.gui, "Rig", expanded=session.source.is_bare)
        self.chosen = ""  # an entity's name, which outlives a reload
        self._ends: dict[str, int] = {}

    @property
    def entity(self) -> Entity | None:
        rigs = self._rigs
        return next(
            (entity for entity in rigs if entity.name == self.chosen), rigs[0] if rigs else None
        )

    def show(self) -> None:
        entity, session = self.entity, self._session
        if entity is None or entity.character is None:
            self._section.keep(None, lambda: None)
            return
        character, names = entity.character, [each.name for each in self._rigs]
        clips = [clip.label for clip in character.rig.clips]
        opened = session.source.animation_of(entity.name)
        made_for = names, entity.name, clips, character.skeleton.names, bool(opened)
        self._section.keep(made_for, partial(self._build, names, entity.name, character))
        described = value_at(session.data, ("entities", session.scene.entities.index(entity)))
        is_as_opened = described.get("animation") == opened.get("animation")
        played = [] if is_as_opened else [layer.clip for layer in entity.layers]
        own = [index for index, clip in enumerate(character.rig.clips, 1) if [clip] == played]
        set_value(self._clip, self._clip.options[own[0] if own else 0])

    @property
    def _rigs(self) -> list[Entity]:
        scene = self._session.scene
        return [
            entity
            for entity in scene.entities
            if entity.character and entity.character.skeleton.bones and shows_bones(scene, entity)
        ]

    def _build(self, names: list[str], name: str, character: Character) -> None:
        controls, skeleton = self._controls, character.skeleton
        if len(names) > 1:
            controls.choice(
                "Entity", names, names.index(name), lambda it: setattr(self, "chosen", names[it])
            )
        clips = [clip.label for clip in character.rig.clips]
        first = "(as opened)" if self._session.source.animation_of(name) else "(none)"
        self._clip = controls.choice("Clip", [first, *clips], 0, partial(self._play, name, clips))
        self._clip.visible = bool(clips)
        bones = skeleton.bones
        for end, joint in zip(("Root", "Tip"), likely_chain(character), strict=True):
            self._ends[end] = joint

            def choose(index: int, end: str = end) -> None:
                self._ends[end] = bones[index]

            chosen = bones.index(joint) if joint in bones else 0
            controls.choice(end, map(skeleton.label, bones), chosen, choose)
        controls.button("Add chain", lambda _: self._add_chain(name))

    def _play(self, name: str, clips: list[str], index: int) -> None:
        label = clips[index - 1]
        clip = label if clips.count(label) == 1 else f"@{index - 1}"
        self._session.animate(name, {"clip": clip} if index else None)
        self._session.rest(False)
        self._session.seek(0.0)

    def _add_chain(self, name: str) -> None:
        session = self._session
        added = new_chain(session.shot.stage.actor(name), *self._ends.values())
        place = "entities", session.scene.entities.index(session.scene.entity(name)), "components"
        session.edit(place, [*(value_at(session.data, place) or ()), added])
