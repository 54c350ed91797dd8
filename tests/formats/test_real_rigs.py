import numpy as np

from iktools.rig.kinematics import world_transforms
from tests.support.real_rigs import each_real_rig, expected, real_rig


@each_real_rig()
def test_positions_match_three_js(name):
    rig, oracle = real_rig(name), expected("oracle", name)
    size = np.ptp(list(oracle["rest"].values()), axis=0).max() or 1.0
    cases = [(rig.skeleton.rest, oracle["rest"])] + [
        (rig.clips[case["index"]].sample(np.array([case["time"]])), case["positions"])
        for case in oracle["clips"]
    ]
    for pose, positions in cases:
        joints = [rig.skeleton.joint_of_node[int(node)] for node in positions]
        found = world_transforms(rig.skeleton, pose)[:, 3, joints, 0].T
        assert np.abs(found - list(positions.values())).max() < 1e-4 * size
        assert all(rig.skeleton.is_bone[joint] for joint in joints)
