"""The colours of the view, and the layer that each belongs to."""

from iktools.viewer.sketch import Ink

MESH, SKELETON, BEFORE_IK, GHOST, TARGETS, REACH, LIMITS, FEET = LAYERS = (
    "Mesh",
    "Skeleton",
    "Pose before IK",
    "Ghost",
    "Targets",
    "Reach",
    "Limits",
    "Feet",
)

_GREEN, _RED, _AMBER, _BLUE = (22, 150, 70), (224, 40, 40), (240, 160, 20), (0, 90, 255)
_VIOLET, _TEAL = (150, 70, 220), (0, 150, 160)

BODY = Ink(MESH, (110, 118, 132), opacity=0.3)
PROP = Ink(MESH, (150, 120, 80), opacity=0.25)
# Neighbours differ in shade, so that steps do not merge.
GROUNDS = [Ink(MESH, it) for it in ((160, 174, 167), (128, 144, 138), (184, 186, 168))]
RELIEF = Ink(MESH, (112, 126, 120), width=1.0)
EDGE = Ink(MESH, (60, 72, 68))

BONE = Ink(SKELETON, (10, 14, 24))
CHAIN = Ink(SKELETON, _BLUE, width=4.5)
LEG = Ink(SKELETON, _TEAL, width=4.0)
JOINT = Ink(SKELETON, _BLUE)
BEFORE = Ink(BEFORE_IK, (230, 70, 190), width=2.5)
PASS = Ink(SKELETON, (255, 110, 0), width=4.0)
EARLIER_PASS = Ink(SKELETON, (255, 200, 150), width=1.5)
FAULT = Ink(SKELETON, (255, 60, 0), opacity=0.45)

GHOST_BODY = Ink(GHOST, (255, 130, 20), opacity=0.35)
GHOST_BONE = Ink(GHOST, (225, 95, 0), width=3.0)

SPAN = Ink(TARGETS, (70, 80, 100), width=1.5)
MET, MISSED = Ink(TARGETS, _GREEN, width=2.5), Ink(TARGETS, _RED, width=3.0)
IDLE = Ink(TARGETS, (130, 140, 155), width=1.5)
POLE = Ink(TARGETS, _VIOLET, width=1.5)

BAND = Ink(REACH, (70, 140, 240), width=1.0, opacity=0.06)
LIMIT = Ink(LIMITS, _AMBER, width=1.5, opacity=0.25)
CLAMPING = Ink(LIMITS, _RED, width=2.5, opacity=0.4)

RAY = Ink(FEET, _TEAL, width=2.0)
LOST_RAY = Ink(FEET, _RED, width=2.0)
CONTACT = Ink(FEET, _GREEN, width=3.0)
ANCHOR = Ink(FEET, (255, 110, 0), width=2.0)
