"""The list of findings. They and their mends are worked out in threads, so the page never waits."""

import threading
from collections.abc import Callable

from iktools.errors import InputError
from iktools.maths.arrays import Floats
from iktools.scene.model import Entity
from iktools.viewer import words
from iktools.viewer.findings import Checked, Fault, Mend, check_source, go_to, mend_of
from iktools.viewer.page.controls import Controls
from iktools.viewer.session import Session
from iktools.viewer.source import Source


class FindingsPanel:
    def __init__(
        self, controls: Controls, session: Session, on_visit: Callable[[Fault], None]
    ) -> None:
        self._session, self._inbox, self._on_visit = session, controls.inbox, on_visit
        with controls.gui.add_folder("Findings") as self._folder:
            self._list = controls.gui.add_html("")
        controls.on_fault = self._visit
        self._source: Source | None = None
        self._checked = Checked((), ())
        self._visited: tuple[int, object] | None = None
        self._mends: dict[int, Mend] = {}  # by the index of their fault

    @property
    def visited(self) -> Fault | None:
        """The one that was clicked, for as long as its clip is on view."""
        index, playing = self._visited or (0, None)
        return self._checked.faults[index] if playing == self._session.playing_now else None

    @property
    def mend(self) -> Mend | None:
        return self._mends.get(self._visited[0]) if self._visited and self.visited else None

    def bone(self) -> tuple[Floats, str] | None:
        """Where the bone of the visited finding is (3,), and its name."""
        fault, shot = self.visited, self._session.shot
        if fault is None or fault.entity not in shot.stage.scene.by_name:  # an undo took it
            return None
        finding, skeleton = fault.repeats.worst, shot.stage.actor(fault.entity).skeleton
        named = [it for it in range(len(skeleton)) if skeleton.label(it) == finding.bone]
        if not named:
            return None
        joint = max(named, key=lambda it: skeleton.nodes[it] == finding.node)
        return shot.world(fault.entity)[:, 3, joint, 0], skeleton.label(joint)

    def show(self) -> None:
        if self._source is not self._session.source:
            self._source, self._checked, self._visited = self._session.source, Checked((), ()), None
            self._mends = {}
            self._list.content = words.block("findings", words.dim("Checking…"))
            threading.Thread(target=self._check, args=(self._source,), daemon=True).start()
        self._session.mended = mend.ghost if (mend := self.mend) else None
        count, is_stale = len(self._checked.faults), self._session.has_edits
        label = f"Findings ({count})" if count else "Findings"
        self._folder.label = f"{label}, before your edits" if is_stale else label

    def _check(self, source: Source) -> None:
        try:
            checked = check_source(source)
        except InputError as error:
            checked = Checked((), [str(error)])

        def list_them() -> None:
            if source is self._source:
                self._checked, self._list.content = checked, words.findings_list(checked)

        self._inbox.post(list_them)

    def _visit(self, index: int) -> None:
        self._visited = None
        # The button that closes a finding sends -1, and a reload may have emptied the list.
        if 0 <= index < len(self._checked.faults):
            fault = self._checked.faults[index]
            go_to(self._session, fault)
            self._visited = index, self._session.playing_now
            self._on_visit(fault)
            if fault.is_mendable and index not in self._mends:
                self._mends[index] = Mend("Mending…")
                about = self._session.source, self._session.scene.entity(fault.entity), fault
                threading.Thread(target=self._mend, args=(index, *about), daemon=True).start()

    def _mend(self, index: int, source: Source, entity: Entity, fault: Fault) -> None:
        try:
            mend = mend_of(source, entity, fault)
        except InputError as error:
            mend = Mend(f"It cannot be mended: {error}")

        def keep() -> None:
            if source is self._source:
                self._mends[index] = mend

        self._inbox.post(keep)
