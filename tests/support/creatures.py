"""Skeletons of creatures, written from memory. A `!` marks the one bone that each leg must hold."""

import numpy as np

from tests.support.conventions import Bone
from tests.support.faults import sample_walker


def animal(text):
    """Lines as in a convention, with `name:x,y,z` for each bone. A marked bone has a `role`."""
    bones, index = [], {"": -1}
    for line in text.splitlines():
        for side, sign in (("L", 1), ("R", -1))[: 1 + ("*" in line)]:
            above, chain = line.replace("*", side).split(">")
            parent = index[above.strip()]
            for name, at in (entry.split(":") for entry in chain.split()):
                position = np.array(at.split(","), float) * (sign, 1, 1)
                bones.append(Bone(name.rstrip("!"), parent, position, "leg" * name.endswith("!")))
                parent = index[name.rstrip("!")] = len(bones) - 1
    return bones


def _rows(line, *depths):
    """`line` once for each of `depths`, with its number for `#`, and `{z}` spread by the depth."""
    return "".join(
        "\n" + line.replace("#", str(row)).format(*(z * it for it in (1, 2, 3, 4)))
        for row, z in enumerate(depths, start=1)
    )


CREATURES = {
    "horse": """> Root:0,0,0 Hips:0,130,-50 Spine:0,128,0 Chest:0,130,45 Neck:0,150,70 Head:0,185,99
        Chest > Scapula.*:8,135,50 Humerus.*:16,105,62 Radius.*!:16,85,48 Cannon.*:16,45,50
        Cannon.* > Pastern.*:16,15,50 Hoof.*:16,5,56
        Hips > Femur.*:16,122,-58 Tibia.*!:18,90,-38 Hock.*:17,54,-68 Fetlock.*:17,16,-66
        Fetlock.* > HindHoof.*:17,5,-60
        Hips > Tail1:0,128,-75 Tail2:0,95,-90 Tail3:0,50,-95 Tail4:0,10,-95
        Head > Ear1.*:6,195,95 Ear2.*:7,203,95 Ear3.*:7,210,96""",
    "rigify wolf": """> root:0,0,0 DEF-spine:0,80,-45 DEF-spine.001:0,78,0 DEF-spine.002:0,80,30
        DEF-spine.002 > DEF-neck:0,88,45 DEF-head:0,100,60
        DEF-spine.002 > DEF-front_thigh.*:10,70,30 DEF-front_thigh.*.001:10,57,28
        DEF-front_thigh.*.001 > DEF-front_shin.*!:10,44,26 DEF-front_shin.*.001:10,30,28
        DEF-front_shin.*.001 > DEF-front_foot.*:10,16,30 DEF-front_toe.*:10,3,33
        DEF-spine > DEF-thigh.*:10,74,-45 DEF-thigh.*.001:10,61,-39 DEF-shin.*!:10,48,-33
        DEF-shin.* > DEF-shin.*.001:10,36,-44 DEF-foot.*:10,24,-55 DEF-toe.*:10,3,-52
        root > foot_ik.*:10,3,-52
        root > thigh_ik_target.*:10,48,20""",
    "robot dog": """> trunk:0,43,0
        trunk > F*_hip:5,43,19 F*_thigh:13,43,19 F*_calf!:13,22,12 F*_foot:13,0,19
        trunk > H*_hip:5,43,-19 H*_thigh:13,43,-19 H*_calf!:13,22,-26 H*_foot:13,0,-19""",
    "lizard": """> Pelvis:0,9,-20 Spine1:0,9,-5 Spine2:0,9,12 Neck:0,10,20 Head:0,11,28 Jaw:0,8,30
        Spine2 > Arm.*:4,8,14 Forearm.*!:14,9,11 Hand.*:16,1,15
        Hand.* > FingerA.*:19,0,18
        Hand.* > FingerB.*:14,0,19
        Pelvis > Thigh.*:4,8,-20 Shin.*!:16,9,-16 Foot.*:18,1,-21 Toe.*:23,0,-19
        Pelvis > Tail1:0,7,-32 Tail2:0,4,-48 Tail3:0,2,-64 Tail4:0,1,-80""",
    "frog": """> Body:0,10,-6 Chest:0,16,6 Head:0,20,12
        Chest > FrontLeg.*:5,14,7 FrontLowLeg.*!:9,8,5 FrontFoot.*:7,1,9
        Body > BackLeg.*:3,8,-8 BackLowLeg.*!:14,10,3 BackAnkle.*:9,3,-10 BackFoot.*:13,1,-2""",
    "ant": """> Thorax:0,20,0 Head:0,24,16
        Thorax > Gaster:0,20,-12 Sting:0,12,-40
        Head > Mandible1.*:3,18,26 Mandible2.*:4,14,31 Mandible3.*:1,12,34
        Head > Feeler1.*:3,28,22 Feeler2.*:10,40,28 Feeler3.*:16,30,46"""
    + _rows(
        "Thorax > C#*:4,17,{0} F#*:8,14,{1} T#*!:22,26,{2} M#*:32,8,{3} E#*:40,0,{3}", 6, 0, -7
    ),
    "crab": """> Body:0,14,0
        Body > Arm1.*:10,14,12 Arm2.*:22,18,20 Claw.*:14,20,34 ClawTip.*:6,20,40"""
    + _rows("Body > Leg#a.*:14,12,{0} Leg#b.*!:28,20,{1} Leg#c.*:38,0,{2}", 5, 0, -5),
    "spider, laid flat": "> Body:0,0,0 Abdomen:0,0,-14"
    + _rows("Body > A#*:5,0,{0} B#*!:20,0,{1} C#*:37,0,{2} D#*:50,0,{3}", 7, 2, -2, -7),
    "legs in two groups": "> Body:0,20,0\nBody > Side*:6,20,0"
    + _rows("Side* > Up#*:8,18,{0} Low#*!:22,24,{1} End#*:30,0,{2}", 8, 0, -8),
    "beetle": """> Body:0,30,0 Head:0,42,22
        Body > Arm1.*:18,26,16 Arm2.*!:34,18,28
        Body > Leg1.*:18,22,-16 Leg2.*!:34,14,-28""",
    "beetle, reared up": """> Body:0,24,-10 Chest:0,50,6 Head:0,66,12
        Chest > A1.*:16,48,10 A2.*!:24,24,24
        Body > B1.*:14,24,-14 B2.*!:22,12,-22""",
    "tyrannosaur": """> Root:0,0,0 Hips:0,300,0 Chest:0,310,170 Neck:0,350,240 Head:0,400,300
        Chest > FrontLeg.*:45,260,200 FrontLowLeg.*:55,220,200 FrontFoot.*:50,205,235
        Hips > BackLeg.*:55,290,0 BackLowLeg.*!:65,180,55 BackAnkle.*:65,75,-30
        Root > BackFoot.*:65,8,5
        Root > Pole.*:65,180,300
        Hips > Tail1:0,300,-100 Tail2:0,280,-250 Tail3:0,250,-400""",
    "kangaroo": """> Hips:0,60,0 Chest:0,85,40 Neck:0,95,50 Head:0,110,62
        Chest > Arm.*:10,82,44 Forearm.*:12,66,42 Hand.*:10,54,52
        Hips > Thigh.*:12,58,0 Shin.*!:15,42,24 Foot.*:13,8,-8 Toe.*:13,2,22
        Hips > Tail1:0,48,-14 Tail2:0,22,-34 Tail3:0,4,-60 Tail4:0,2,-95""",
    "wyvern": """> Hips:0,100,0 Chest:0,115,70 Neck:0,150,110 Head:0,180,150
        Chest > Arm.*:20,120,70 Forearm.*:110,150,50 Wing1.*:210,160,90 Wing2.*:380,120,-20
        Hips > Thigh.*:20,95,0 Shin.*!:26,60,25 Foot.*:26,30,-10 Toe.*:26,3,5
        Hips > Tail1:0,95,-50 Tail2:0,85,-150 Tail3:0,80,-260""",
    "centaur": """> Hips:0,110,-90 Back:0,110,-40 Waist:0,115,0 Chest:0,155,8 Head:0,185,10
        Chest > Arm.*:20,168,6 Forearm.*:48,168,4 Hand.*:74,168,6
        Waist > FrontThigh.*:14,98,0 FrontShin.*!:14,52,4 FrontFoot.*:14,8,0
        Hips > Thigh.*:14,102,-92 Shin.*!:14,56,-104 Foot.*:14,8,-96""",
    "tripod": """> Hub:0,60,0 Eye:0,80,0
        Hub > A*:8.66,58,-5 B*!:34.64,50,-20 C*:43.3,0,-25
        Hub > A:0,58,10 B!:0,50,40 C:0,0,50""",
    "drone": """> Drone:0,110,0 Top:0,150,0
        Drone > Gen_*:27,80,0 Leg_*:30,68,-10 P1_*:36,46,-14 P2_*!:34,24,-6 P3_*:38,0,-12
        Drone > Duct_*:20,135,-6 Fan_*:56,135,-16 Cap_*:80,135,-16""",
    "scorpion": """> Body:0,10,0 Tail1:0,12,-20 Tail2:0,28,-30 Tail3:0,40,-18
        Body > Arm.*:5,8,14 Forearm.*:18,8,20 Hand.*:20,3,36 Grip.*:14,1,48"""
    + _rows("Body > Leg#a.*:6,9,{0} Leg#b.*!:20,16,{1} Leg#c.*:32,0,{2}", 4, 0, -4),
    "wasp in flight": """> Thorax:0,100,0 Head:0,115,12
        Thorax > Abdomen:0,80,-10 Sting:0,45,-5
        Thorax > TopLeg1.*:5,102,8 TopLeg2.*!:10,94,16 TopLeg3.*:9,84,18
        Thorax > MidLeg1.*:6,95,4 MidLeg2.*!:13,85,12 MidLeg3.*:12,72,12
        Thorax > LowLeg1.*:5,88,0 LowLeg2.*!:12,74,6 LowLeg3.*:11,56,2""",
    "toy of rigid parts": "> Body_geo:0,30,0 Head_geo:0,40,30"
    + _rows(
        "Body_geo > Hip#_pivot_*:10,30,{0} Leg#_part_*!:14,16,{0} Foot#_geo_*:14,0,{0}", 20, -20
    ),
    "fish": """> Spine1:0,20,0 Spine2:0,20,25 Head:0,20,45
        Spine2 > Fin1.*:7,15,28 Fin2.*:14,11,22 Fin3.*:20,8,14
        Spine1 > Tail1:0,20,-20 Tail2:0,20,-40 Tail3:0,20,-60""",
    "bat": """> Body:0,50,0 Head:0,52,12
        Body > Wing1.*:4,50,4 Wing2.*:24,54,0 Wing3.*:50,52,8 Wing4.*:80,46,-6""",
    "worm": """> Middle:0,2,0 A1:0,2,10 A2:0,2,20 A3:0,2,30 A4:0,2,40
        Middle > B1:0,2,-10 B2:0,2,-20 B3:0,2,-30 B4:0,2,-40""",
}


def lunge():
    """One step and one back to the stance, in place, with a halt before, between and after."""
    draft, times = sample_walker(), np.linspace(0.0, 2.0, 121)
    played = np.interp(times, (0.0, 0.3, 0.7, 1.3, 1.7, 2.0), (0.05, 0.05, 0.55, 0.55, 1.05, 1.05))
    for track in draft.rig().clips[0].tracks:
        bone = draft.rig().skeleton.names[track.joint]
        values = draft.sample("walk", bone, track.property, played % 1.0)
        draft.key("lunge", bone, track.property, times, values)
    return draft.keep("lunge")
