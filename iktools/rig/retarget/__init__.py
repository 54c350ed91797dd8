"""Playing a clip from one file on the rig of another."""

from iktools.rig.retarget.borrowing import Borrowed, borrow_clip

__all__ = ["Borrowed", "borrow_clip"]
