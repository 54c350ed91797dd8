"""The rules about solves."""

from iktools.diagnose.findings import Rule, Threshold

UNRESOLVED = Rule(
    "unresolved",
    "solve",
    "error",
    "A component names something that is not there, or bones that it cannot use.",
    "The component does nothing. A renamed bone after a re-export is the usual cause.",
    "Correct the component. `iktools bones` lists the bones and their roles.",
)
OUT_OF_REACH = Rule(
    "out-of-reach",
    "solve",
    "error",
    "At its greatest weight, the target is further from the chain's root than the chain is long.",
    "No solver can help: the chain points straight at the target and stops short.",
    "Move the target or the body, or fade the weight out while the target is away.",
)
TOO_CLOSE = Rule(
    "too-close",
    "solve",
    "error",
    "At its greatest weight, the target is nearer to the root than the chain can fold.",
    "The longest segment sticks out by whatever the others cannot fold back.",
    "Move the target away from the root, or fade the weight out there.",
)
LIMIT_BLOCKS_TARGET = Rule(
    "limit-blocks-target",
    "solve",
    "error",
    "The target is within reach, but only with a joint past its limit.",
    "The best solver misses within the limits and arrives without them.",
    "Widen the limit, or move the target.",
)
NOT_CONVERGED = Rule(
    "not-converged",
    "solve",
    "error",
    "The chosen solver stopped short, though a legal pose reaches the target.",
    "CCD and FABRIK crawl near full stretch, and limits can trap them in a dead end.",
    'Raise "iterations", or use the solver "auto".',
)
MISALIGNED = Rule(
    "misaligned",
    "solve",
    "warning",
    "The tip arrives, but is over 1° off the rotation that it was asked for.",
    "The hand is at the grip and does not hold it. A limit on the tip bone is the usual cause.",
    "Widen the limit of the tip bone, or turn the target.",
)
TARGET_IN_CHAIN = Rule(
    "target-in-chain",
    "solve",
    "error",
    "The target is attached to a bone that its own chain moves.",
    "The target runs away from the tip. In an engine that feeds back, the limb spins or shakes.",
    "Attach the target to something outside the chain, such as the entity or the other hand.",
)
OVERRIDDEN = Rule(
    "overridden",
    "solve",
    "warning",
    "A later component, or the clip of a detached foot, moves the tip off its target.",
    "Components run in the order listed, and one that turns the spine carries the arms with it.",
    "List the component that turns bones nearer the hips first.",
)
UNIT_MIXUP = Rule(
    "unit-mixup",
    "solve",
    "warning",
    "A target's position looks like model units where world units are meant, or the reverse.",
    "A rig in centimetres under a 0.01 node shows bone lengths 100 times its world size.",
    "Multiply the target's position by the rig's modelToWorld.",
)
NO_BEND_PLANE = Rule(
    "no-bend-plane",
    "solve",
    "warning",
    "A chain comes in straight and has to bend, with no pole and no known hinge.",
    "Every side is as good as another, so each engine picks its own and may change its mind.",
    'Give it a "pole", or a hinge with an "axis", or bend the joint a little in the rest pose.',
    {"limit": Threshold(2.0, "deg", "a chain that bends by less is straight")},
)
POLE_ON_LINE = Rule(
    "pole-on-line",
    "solve",
    "warning",
    "The pole lies close to the line from root to target.",
    "There it names no side, and the smallest move swings the knee or elbow right round.",
    "Move the pole about a limb's length out to the side that the joint should point to.",
    {"limit": Threshold(5.0, "deg", "the least angle between the pole and the line")},
)
POLE_OPPOSES_BEND = Rule(
    "pole-opposes-bend",
    "solve",
    "warning",
    "The pole is on the side away from which the joint's hinge bends.",
    "The limb has to twist half a turn, and looks as if it bent backwards.",
    "Move the pole to the other side: in front of a knee, behind an elbow.",
    {"limit": Threshold(135.0, "deg", "the most that the pole may twist the limb")},
)
BEND_FLIP = Rule(
    "bend-flip",
    "solve",
    "warning",
    "The bend plane swings, or the pose jumps, between neighbouring frames.",
    "The target crossed the pole's line, or passed where two different poses are equally good.",
    'Add a "pole" or move it off the target\'s path, or set a "preferredAngle" or tighter limits.',
    {
        "limit": Threshold(30.0, "deg", "the most that the plane may swing in a frame"),
        "jump": Threshold(0.08, "L", "the most that a joint may outrun the target in a frame"),
    },
)
WEIGHT_SNAP = Rule(
    "weight-snap",
    "solve",
    "warning",
    "The weight changes so fast that the tip jumps.",
    "A weight that switches on in one frame teleports the limb to its target.",
    "Fade the weight over a quarter of a second or more.",
    {
        "limit": Threshold(0.25, "L", "the most that a tip may move in 1/30 s; radians of a turn"),
        "fade": Threshold(0.25, "s", "a fade that takes this long is never a snap"),
    },
)
TURN_FLIP = Rule(
    "turn-flip",
    "solve",
    "warning",
    "A look-at or aim snaps between neighbouring frames.",
    "The target jumped, or passed behind or overhead, where the turn changes sides.",
    'Set a "maxSpeed", in degrees a second.',
    {"limit": Threshold(30.0, "deg", "the most that the turn may change in a frame")},
)
NO_EFFECT = Rule(
    "no-effect",
    "solve",
    "warning",
    "The weight is 0 for the whole scene, or the component is still waiting when that ends.",
    "The component is never solved, so nothing else about it is checked.",
    "Raise the weight, or remove the component.",
)
ENGINE_SETUP = Rule(
    "engine-setup",
    "solve",
    "warning",
    "The engine skips this component, as it is set up.",
    "Godot gives no error for a TwoBoneIK3D with no pole, or for an IK node with no target.",
    "Complete the node in the editor. If a script does that, record the game and check that.",
)
ENGINE_MISS = Rule(
    "engine-miss",
    "solve",
    "warning",
    "In a captured pose the tip is off a target that can be reached within the limits.",
    "The set-up is sound, so the engine's solver stopped short, was overwritten or did not run.",
    "In the engine, raise the iterations, run the IK after the animation, and check its weight.",
    {"limit": Threshold(0.01, "L", "the furthest that the captured tip may be from its target")},
)
NO_GROUND = Rule(
    "no-ground",
    "solve",
    "warning",
    "A foot's ray hits nothing.",
    "The foot stays as animated. Rays start at knee height and end 1.5 legs under the floor.",
    'Mark what it stands on with "ground": true, and put the soles near that surface. A rig whose '
    "origin is at its hips has to be raised.",
)
PELVIS_CAPPED = Rule(
    "pelvis-capped",
    "solve",
    "warning",
    "A foot stays short because the pelvis may drop no further.",
    "The leg is straight and the foot hangs in the air.",
    'Raise "maxPelvisDrop", or lower the entity.',
)
LOCK_SLIP = Rule(
    "lock-slip",
    "solve",
    "warning",
    "A locked foot is dragged off its anchor, or a foot that is down moves too fast to lock.",
    "The body travels further than the clip's stride, so the lock has to give way.",
    "Match the entity's speed to the clip's, or play the clip faster.",
    {"limit": Threshold(0.01, "L", "the furthest that a locked foot may be from its anchor")},
)
REST_POSE_DIFFERS = Rule(
    "rest-pose-differs",
    "solve",
    "note",
    "The target is in reach in the animated pose and not at rest, or the other way round.",
    "An editor shows the rest pose, so it disagrees with the running game.",
    "Judge the set-up in play mode.",
)
TURN_CLAMPED = Rule(
    "turn-clamped",
    "solve",
    "note",
    "A look-at or aim has turned as far as it may, and still faces away.",
    "That is what the clamp is for, unless the character should be seen to watch the target.",
    'Raise "maxAngle", or turn the entity.',
)
SLOPE_CLAMPED = Rule(
    "slope-clamped",
    "solve",
    "note",
    "The ground is steeper than groundingMaxSlope.",
    "The foot tilts as far as it may, and touches with its heel or toe only.",
    'Raise "groundingMaxSlope", or keep the character off that slope.',
)
BLEND_PHASE = Rule(
    "blend-phase",
    "solve",
    "warning",
    "Blended gaits are out of step.",
    "One clip's left foot is ahead while the other's is behind, so the strides cancel and the "
    "character shuffles. Cycles of different lengths drift into this sooner or later. A crossfade "
    "that is over within half a cycle is let be.",
    'Give the layers a "speed" that makes their cycles equally long, and an "offset" that lines '
    "up their steps. In an engine, put them in a sync group.",
    {"limit": Threshold(60.0, "deg", "the largest difference in phase")},
)

SOLVE_RULES = tuple(rule for rule in list(globals().values()) if isinstance(rule, Rule))
