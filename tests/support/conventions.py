"""Skeletons in the hierarchies of well-known naming conventions, written from memory.

A line is a chain: `parent > bone bone ...`. Each bone is `name@landmark` or, if it is a right
answer for the role that the landmark is named after, `name=landmark`. With neither, it lies on the
bone before it. A line with `*` is made for both sides, and `~` is a space.
"""

from dataclasses import dataclass, replace

import numpy as np

from iktools.rig.model import Rig
from iktools.rig.pose import Pose
from iktools.rig.roles import SIDES, find_body
from iktools.rig.skeleton import build_skeleton

CENTRE = {
    "floor": (0, 0, 0),
    "hips": (0, 0.98, 0),
    "spine": (0, 1.07, 0),
    "ribs": (0, 1.19, -0.01),
    "chest": (0, 1.32, -0.01),
    "neck": (0, 1.5, -0.02),
    "throat": (0, 1.55, -0.01),
    "head": (0, 1.6, 0),
    "crown": (0, 1.8, 0.01),
    "jaw": (0, 1.61, 0.04),
    "back": (0, 1.4, -0.14),
    "tail1": (0, 0.95, -0.12),
    "tail2": (0, 0.8, -0.45),
    "tail3": (0, 0.7, -0.8),
}
LEFT = {
    "eye": (0.03, 1.68, 0.08),
    "breast": (0.08, 1.33, 0.1),
    "shoulder": (0.04, 1.45, 0),
    "blade": (0.12, 1.45, -0.01),
    "arm": (0.18, 1.44, -0.02),
    "bicep": (0.32, 1.44, -0.025),
    "forearm": (0.46, 1.44, -0.03),
    "ulna": (0.59, 1.44, -0.02),
    "hand": (0.72, 1.44, -0.01),
    "palm": (0.78, 1.44, -0.01),
    "elbowpole": (0.46, 1.44, -0.5),
    "girdle": (0.03, 0.97, 0),
    "upleg": (0.09, 0.93, 0),
    "quad": (0.095, 0.72, 0.005),
    "leg": (0.1, 0.51, 0.01),
    "calf": (0.1, 0.3, -0.005),
    "foot": (0.1, 0.09, -0.02),
    "heel": (0.1, 0, -0.07),
    "toebase": (0.1, 0.02, 0.11),
    "toetip": (0.1, 0.02, 0.19),
    "kneepole": (0.1, 0.51, 0.6),
    "wing1": (0.07, 1.38, -0.12),
    "wing2": (0.55, 1.6, -0.3),
    "wing3": (1.1, 1.7, -0.4),
    "skirt1": (0.13, 0.95, 0.05),
    "skirt2": (0.19, 0.75, 0.09),
    "skirt3": (0.24, 0.55, 0.13),
    "plait1": (0.09, 1.72, -0.06),
    "plait2": (0.16, 1.45, -0.12),
    "plait3": (0.18, 1.18, -0.15),
    "hilt": (0.8, 1.42, 0.05),
    "point": (0.8, 1.42, 0.9),
} | {
    f"{finger}{n}": (x + 0.03 * n, 1.44, z)
    for finger, x, z in (("thumb", 0.72, 0.04), ("index", 0.78, 0.015), ("pinky", 0.77, -0.04))
    for n in (1, 2, 3)
}

LR, WORDS, SMALL = ("L", "R"), ("Left", "Right"), ("l", "r")


def _fingers(hand, pattern, names=("Thumb", "Index", "Pinky")):
    return "".join(
        f"\n{hand} > " + " ".join(f"{pattern.format(name, n)}@{place}{n}" for n in (1, 2, 3))
        for name, place in zip(names, ("thumb", "index", "pinky"), strict=True)
    )


def _plain(trunk, arm, leg, sides=LR):
    """The commonest hierarchy. `-` leaves a bone out."""

    def chain(names, places):
        pairs = zip(names.split(), places.split(), strict=True)
        return " ".join(name + place for name, place in pairs if name != "-")

    hips, _, chest, *_ = trunk.split()
    return sides, "\n".join(
        (
            "> " + chain(trunk, "=hips =spine @chest =neck =head"),
            f"{chest} > " + chain(arm, "=shoulder =arm =forearm =hand"),
            f"{hips} > " + chain(leg, "=upleg =leg =foot =toebase"),
        )
    )


_MIXAMO = """
> Hips=hips Spine=spine Spine1@ribs Spine2@chest Neck=neck Head=head HeadTop_End@crown
Spine2 > *Shoulder=shoulder *Arm=arm *ForeArm=forearm *Hand=hand
Hips > *UpLeg=upleg *Leg=leg *Foot=foot *ToeBase=toebase *Toe_End@toetip"""
_MIXAMO_FINGERS = _fingers("*Hand", "*Hand{}{}")
_UNREAL = """
> root@floor pelvis=hips spine_01=spine spine_02@ribs spine_03@chest neck_01=neck head=head
spine_03 > clavicle_*=shoulder upperarm_*=arm lowerarm_*=forearm hand_*=hand
upperarm_* > upperarm_twist_01_*@bicep
lowerarm_* > lowerarm_twist_01_*@ulna
pelvis > thigh_*=upleg calf_*=leg foot_*=foot ball_*=toebase
thigh_* > thigh_twist_01_*@quad
calf_* > calf_twist_01_*@calf
root > ik_foot_root
ik_foot_root > ik_foot_*@foot
root > ik_hand_root ik_hand_gun@hips
ik_hand_gun > ik_hand_*@hand""" + _fingers("hand_*", "{}_0{}_*", ("thumb", "index", "pinky"))
_RIGIFY_SPINE = """
> root@floor DEF-spine=hips DEF-spine.001=spine DEF-spine.002@ribs DEF-spine.003@chest
DEF-spine.003 > DEF-spine.004=neck DEF-spine.005@throat DEF-spine.006=head"""
_RIGIFY_ARM = """DEF-upper_arm.*=arm DEF-upper_arm.*.001@bicep DEF-forearm.*=forearm \
DEF-forearm.*.001@ulna DEF-hand.*=hand DEF-palm.01.*@palm DEF-f_index.01.*@index1"""
_RIGIFY_LEG = """DEF-thigh.*=upleg DEF-thigh.*.001@quad DEF-shin.*=leg DEF-shin.*.001@calf \
DEF-foot.*=foot DEF-toe.*=toebase"""
_GENESIS_TRUNK = """
> hip=hips abdomenLower=spine abdomenUpper@ribs chestLower@chest neckLower=neck neckUpper@throat
neckUpper > head=head lowerJaw@jaw
head > *Eye@eye
hip > pelvis"""

CONVENTIONS = {
    "mixamo": (WORDS, _MIXAMO + _MIXAMO_FINGERS),
    "ready player me": (WORDS, _MIXAMO + _MIXAMO_FINGERS + "\nHead > *Eye@eye"),
    "unreal 4": (SMALL, _UNREAL),
    "metahuman": (
        SMALL,
        _UNREAL
        + """
        clavicle_* > clavicle_out_*@blade
        clavicle_* > clavicle_scap_*@blade
        upperarm_* > upperarm_correctiveRoot_* upperarm_fwd_*
        upperarm_twist_01_* > upperarm_bicep_*
        lowerarm_* > lowerarm_correctiveRoot_* lowerarm_in_*
        hand_* > wrist_inner_*
        hand_* > weapon_*@palm
        thigh_* > thigh_correctiveRoot_* thigh_bck_lwr_*
        calf_* > calf_correctiveRoot_* calf_knee_*
        foot_* > ankle_fwd_*
        ball_* > bigtoe_01_*@toetip
        spine_03 > spine_04_latissimus_*@breast
        head > FACIAL_C_FacialRoot FACIAL_C_Jaw@jaw
        neck_01 > FACIAL_C_Neck1Root""",
    ),
    "character creator": (
        LR,
        """
        > CC_Base_BoneRoot@floor CC_Base_Hip=hips CC_Base_Waist=spine CC_Base_Spine01@ribs
        CC_Base_Spine01 > CC_Base_Spine02@chest CC_Base_NeckTwist01=neck CC_Base_NeckTwist02@throat
        CC_Base_NeckTwist02 > CC_Base_Head=head CC_Base_FacialBone CC_Base_JawRoot@jaw
        CC_Base_Hip > CC_Base_Pelvis
        CC_Base_Pelvis > CC_Base_*_Thigh=upleg CC_Base_*_Calf=leg CC_Base_*_Foot=foot
        CC_Base_*_Foot > CC_Base_*_ToeBaseShareBone@toebase
        CC_Base_*_Foot > CC_Base_*_ToeBase=toebase CC_Base_*_BigToe1@toetip
        CC_Base_*_Calf > CC_Base_*_KneeShareBone
        CC_Base_*_Thigh > CC_Base_*_ThighTwist01 CC_Base_*_ThighTwist02@quad
        CC_Base_Spine02 > CC_Base_*_RibsTwist@breast CC_Base_*_Breast
        CC_Base_Spine02 > CC_Base_*_Clavicle=shoulder CC_Base_*_Upperarm=arm
        CC_Base_*_Upperarm > CC_Base_*_Forearm=forearm CC_Base_*_Hand=hand
        CC_Base_*_Forearm > CC_Base_*_ElbowShareBone
        CC_Base_*_Forearm > CC_Base_*_ForearmTwist01 CC_Base_*_ForearmTwist02@ulna"""
        + _fingers("CC_Base_*_Hand", "CC_Base_*_{}{}", ("Thumb", "Mid", "Pinky")),
    ),
    "genesis 2": _plain(
        "hip abdomen chest neck head",
        "*Collar *Shldr *ForeArm *Hand",
        "*Thigh *Shin *Foot *Toe",
        SMALL,
    ),
    "genesis 8": (
        SMALL,
        _GENESIS_TRUNK
        + """
        pelvis > *ThighBend=upleg *ThighTwist@quad *Shin=leg *Foot=foot *Metatarsals *Toe=toebase
        chestLower > *Collar=shoulder *ShldrBend=arm *ShldrTwist@bicep *ForearmBend=forearm
        *ForearmBend > *ForearmTwist@ulna *Hand=hand"""
        + _fingers("*Hand", "*{}{}"),
    ),
    "genesis 9": (
        SMALL,
        """
        > hip=hips spine1=spine spine2@ribs spine3@chest neck1=neck neck2@throat head=head
        hip > pelvis
        pelvis > *_thigh=upleg *_shin=leg *_foot=foot *_toes=toebase
        *_thigh > *_thightwist1@quad
        spine3 > *_shoulder=shoulder *_upperarm=arm *_forearm=forearm *_hand=hand
        *_upperarm > *_upperarmtwist1@bicep
        *_forearm > *_forearmtwist1@ulna""",
    ),
    "rigify": (
        LR,
        _RIGIFY_SPINE
        + f"""
        root > MCH-torso.parent@spine torso=hips MCH-spine.001@ribs spine_fk.001 tweak_spine@hips
        torso > hips@hips
        torso > chest@ribs
        tweak_spine > ORG-spine=hips
        torso > MCH-spine.002@ribs spine_fk.002 tweak_spine.003@chest ORG-spine.003
        ORG-spine.003 > MCH-ROT-neck@neck neck MCH-ROT-head@head head ORG-spine.006 ORG-face
        ORG-face > nose@eye
        ORG-spine.003 > shoulder.*@shoulder ORG-shoulder.* DEF-shoulder.*=shoulder
        ORG-shoulder.* > ORG-upper_arm.*@arm ORG-forearm.*@forearm ORG-hand.*@hand
        ORG-shoulder.* > upper_arm_parent.*@arm upper_arm_fk.* forearm_fk.*@forearm hand_fk.*@hand
        ORG-shoulder.* > {_RIGIFY_ARM}
        ORG-spine > ORG-thigh.*@upleg ORG-shin.*@leg ORG-foot.*@foot ORG-toe.*@toebase
        ORG-spine > thigh_ik.*@upleg MCH-shin_ik.*@leg
        ORG-spine > {_RIGIFY_LEG}
        root > foot_ik.*@foot foot_heel_ik.*@heel
        root > thigh_ik_target.*@kneepole""",
    ),
    "rigify, flattened": (
        LR,
        _RIGIFY_SPINE
        + f"""
        root > DEF-shoulder.*=shoulder
        root > DEF-pelvis.*@hips
        root > {_RIGIFY_ARM}
        root > {_RIGIFY_LEG}""",
    ),
    "auto-rig pro": (
        SMALL,
        """
        > c_traj@floor root.x=hips spine_01.x=spine spine_02.x@chest neck.x=neck head.x=head
        spine_02.x > shoulder.*=shoulder arm_stretch.*=arm forearm_stretch.*=forearm hand.*=hand
        arm_stretch.* > c_arm_twist_offset.*
        forearm_stretch.* > forearm_twist.*@ulna
        root.x > c_thigh_b.*@girdle thigh_stretch.*=upleg leg_stretch.*=leg foot.*=foot
        foot.* > toes_01.*=toebase
        leg_stretch.* > leg_twist.*@calf
        c_thigh_b.* > c_thigh_fk.*@upleg c_leg_fk.*@leg c_foot_fk.*@foot
        c_traj > c_foot_ik.*@foot
        c_traj > c_leg_pole.*@kneepole"""
        + _fingers("hand.*", "c_{}{}.*"),
    ),
    "biped": (
        LR,
        """
        > Bip01@hips Bip01~Pelvis=hips Bip01~Spine=spine Bip01~Spine1@chest Bip01~Neck=neck
        Bip01 > Bip01~Footsteps@floor
        Bip01~Neck > Bip01~Head=head Bip01~HeadNub@crown
        Bip01~Neck > Bip01~*~Clavicle=shoulder Bip01~*~UpperArm=arm Bip01~*~Forearm=forearm
        Bip01~*~Forearm > Bip01~*~Hand=hand
        Bip01~*~UpperArm > Bip01~*~ForeTwist@forearm Bip01~*~ForeTwist1@ulna
        Bip01~*~Clavicle > Bip01~*UpArmTwist@arm
        Bip01~Spine > Bip01~*~Thigh=upleg Bip01~*~Calf=leg Bip01~*~Foot=foot Bip01~*~Toe0=toebase
        Bip01~*~Toe0 > Bip01~*~Toe0Nub@toetip"""
        + _fingers("Bip01~*~Hand", "Bip01~*~Finger{}{}", "012"),
    ),
    "cat": (
        LR,
        """
        > CATRigHub001=hips CATRigSpine1=spine CATRigSpine2@ribs CATRigHub002@chest
        CATRigHub002 > CATRigSpine=neck CATRigHub003=head
        CATRigHub001 > CATRig*Leg1=upleg CATRig*Leg2=leg CATRig*LegAnkle=foot
        CATRig*LegAnkle > CATRig*LegDigit11=toebase
        > CATRig*LegPlatform@heel
        CATRigHub002 > CATRig*ArmCollarbone=shoulder CATRig*Arm1=arm CATRig*Arm21=forearm
        CATRig*Arm21 > CATRig*Arm22@ulna CATRig*ArmPalm=hand"""
        + _fingers("CATRig*ArmPalm", "CATRig*ArmDigit{}{}", "123"),
    ),
    "valve": (
        LR,
        """
        > ValveBiped.Bip01_Pelvis=hips ValveBiped.Bip01_Spine=spine ValveBiped.Bip01_Spine4@chest
        ValveBiped.Bip01_Spine4 > ValveBiped.Bip01_Neck1=neck ValveBiped.Bip01_Head1=head
        ValveBiped.Bip01_Spine4 > ValveBiped.Bip01_*_Clavicle=shoulder
        ValveBiped.Bip01_*_Clavicle > ValveBiped.Bip01_*_UpperArm=arm
        ValveBiped.Bip01_*_UpperArm > ValveBiped.Bip01_*_Elbow@forearm
        ValveBiped.Bip01_*_UpperArm > ValveBiped.Bip01_*_Bicep@bicep
        ValveBiped.Bip01_*_UpperArm > ValveBiped.Bip01_*_Forearm=forearm
        ValveBiped.Bip01_*_Forearm > ValveBiped.Bip01_*_Wrist@hand
        ValveBiped.Bip01_*_Forearm > ValveBiped.Bip01_*_Ulna@ulna
        ValveBiped.Bip01_*_Forearm > ValveBiped.Bip01_*_Hand=hand ValveBiped.Anim_Attachment_*H@palm
        ValveBiped.Bip01_Pelvis > ValveBiped.Bip01_*_Thigh=upleg ValveBiped.Bip01_*_Calf=leg
        ValveBiped.Bip01_*_Calf > ValveBiped.Bip01_*_Foot=foot ValveBiped.Bip01_*_Toe0=toebase""",
    ),
    "humanik": (
        WORDS,
        """
        > Character1_Reference@floor Character1_Hips=hips Character1_Spine=spine
        Character1_Spine > Character1_Spine1@chest Character1_Neck=neck Character1_Head=head
        Character1_Spine1 > Character1_*Shoulder=shoulder Character1_*Arm=arm
        Character1_*Arm > Character1_*ArmRoll@bicep
        Character1_*ArmRoll > Character1_*ForeArm=forearm Character1_*ForeArmRoll@ulna
        Character1_*ForeArmRoll > Character1_*Hand=hand Character1_*InHandIndex@palm
        Character1_Hips > Character1_*UpLeg=upleg Character1_*UpLegRoll@quad Character1_*Leg=leg
        Character1_*Leg > Character1_*LegRoll@calf Character1_*Foot=foot
        Character1_*Foot > Character1_*ToeBase=toebase""",
    ),
    "advanced skeleton": (
        LR,
        """
        > Main@floor Root_M=hips Spine1_M=spine Chest_M@chest Neck_M=neck Head_M=head
        Head_M > HeadEnd_M@crown
        Root_M > Hip_*=upleg HipPart1_*@quad Knee_*=leg Ankle_*=foot Toes_*=toebase ToesEnd_*@toetip
        Chest_M > Scapula_*=shoulder Shoulder_*=arm ShoulderPart1_*@bicep Elbow_*=forearm
        Elbow_* > ElbowPart1_*@ulna Wrist_*=hand
        Main > FKShoulder_*@arm FKElbow_*@forearm FKWrist_*@hand
        Main > IKLeg_*@foot"""
        + _fingers("Wrist_*", "{}Finger{}_*"),
    ),
    "smpl": (
        ("left", "right"),
        """
        > root@floor pelvis=hips spine1=spine spine2@ribs spine3@chest neck=neck head=head
        pelvis > *_hip=upleg *_knee=leg *_ankle=foot *_foot=toebase
        spine3 > *_collar=shoulder *_shoulder=arm *_elbow=forearm *_wrist=hand *_hand@palm""",
    ),
    "synty": _plain(
        "Hips Spine_01 Spine_03 Neck Head",
        "Clavicle_* Shoulder_* Elbow_* Hand_*",
        "UpperLeg_* LowerLeg_* Ankle_* Ball_*",
    ),
    "roblox": (
        WORDS,
        """
        > Root@floor HumanoidRootNode@spine LowerTorso=hips UpperTorso=spine Head=head
        UpperTorso > *UpperArm=arm *LowerArm=forearm *Hand=hand
        LowerTorso > *UpperLeg=upleg *LowerLeg=leg *Foot=foot""",
    ),
    "makehuman": (
        LR,
        """
        > root=hips spine05=spine spine03@ribs spine01@chest neck01=neck neck02@throat head=head
        spine01 > clavicle.*=shoulder shoulder01.*@blade upperarm01.*=arm upperarm02.*@bicep
        upperarm02.* > lowerarm01.*=forearm lowerarm02.*@ulna wrist.*=hand
        root > pelvis.*@hips upperleg01.*=upleg upperleg02.*@quad lowerleg01.*=leg
        lowerleg01.* > lowerleg02.*@calf foot.*=foot toe1-1.*=toebase"""
        + _fingers("wrist.*", "finger{}-{}.*", "125"),
    ),
    "mmd": (
        ("左", "右"),
        """
        > 全ての親@floor センター@spine グルーブ 腰=hips 上半身=spine 上半身2@chest 首=neck 頭=head
        頭 > *目@eye
        腰 > 下半身=hips
        下半身 > 腰キャンセル*@upleg *足=upleg *ひざ=leg *足首=foot *つま先=toebase
        腰キャンセル* > *足D *ひざD@leg *足首D@foot *足先EX@toebase
        全ての親 > *足IK親@heel *足ＩＫ@foot *つま先ＩＫ@toebase
        上半身2 > *肩P@shoulder *肩=shoulder *肩C@arm *腕=arm *腕捩@bicep *ひじ=forearm
        *ひじ > *手捩@ulna *手首=hand"""
        + _fingers("*手首", "*{}{}", ("親指", "人指", "小指")),
    ),
    "mmd in english": _plain(
        "lower~body upper~body upper~body2 neck head",
        "shoulder_* arm_* elbow_* wrist_*",
        "leg_* knee_* ankle_* toe_*",
    ),
    "second life": _plain(
        "mPelvis mTorso mChest mNeck mHead",
        "mCollar* mShoulder* mElbow* mWrist*",
        "mHip* mKnee* mAnkle* mFoot*",
        WORDS,
    ),
    "kinect": _plain(
        "SpineBase SpineMid SpineShoulder Neck Head",
        "- Shoulder* Elbow* Wrist*",
        "Hip* Knee* Ankle* Foot*",
        WORDS,
    ),
    "xsens": (
        WORDS,
        """
        > Pelvis=hips L5=spine L3@ribs T12@chest T8 Neck=neck Head=head
        T8 > *Shoulder=shoulder *UpperArm=arm *ForeArm=forearm *Hand=hand
        Pelvis > *UpperLeg=upleg *LowerLeg=leg *Foot=foot *Toe=toebase""",
    ),
    "rokoko": _plain(
        "Hips Spine1 Spine4 Neck Head",
        "*Shoulder *Arm *ForeArm *Hand",
        "*Thigh *Shin *Foot *Toe",
        WORDS,
    ),
    "h-anim": (
        SMALL,
        """
        > humanoid_root=hips vl5=spine vt6@chest vc7=neck vc4@throat skullbase=head
        humanoid_root > sacroiliac=hips
        sacroiliac > *_hip=upleg *_knee=leg *_talocrural=foot *_metatarsophalangeal_2=toebase
        vt6 > *_sternoclavicular=shoulder *_acromioclavicular@blade *_shoulder=arm *_elbow=forearm
        *_elbow > *_radiocarpal=hand""",
    ),
    "acclaim": (
        SMALL,
        """
        > root=hips lowerback=spine upperback@ribs thorax@chest lowerneck=neck upperneck@throat
        upperneck > head=head
        root > *hipjoint *femur=upleg *tibia=leg *foot=foot *toes=toebase
        thorax > *clavicle=shoulder *humerus=arm *radius=forearm *wrist@ulna *hand=hand
        *hand > *fingers@palm""",
    ),
    "biovision": _plain(
        "Hips Chest Chest2 Neck Head",
        "*Collar *UpArm *LowArm *Hand",
        "*UpLeg *LowLeg *Foot -",
        WORDS,
    ),
    "bethesda": _plain(
        "NPC~Pelvis~[Pelv] NPC~Spine~[Spn0] NPC~Spine2~[Spn2] NPC~Neck~[Neck] NPC~Head~[Head]",
        "NPC~*~Clavicle~[*Clv] NPC~*~UpperArm~[*Uar] NPC~*~Forearm~[*Lar] NPC~*~Hand~[*Hnd]",
        "NPC~*~Thigh~[*Thg] NPC~*~Calf~[*Clf] NPC~*~Foot~[*ft~] NPC~*~Toe0~[*Toe]",
    ),
    "gta": (
        LR,
        """
        > SKEL_ROOT=hips SKEL_Spine_Root=spine SKEL_Spine0=spine SKEL_Spine3@chest SKEL_Neck_1=neck
        SKEL_Neck_1 > SKEL_Head=head IK_Head
        SKEL_ROOT > SKEL_Pelvis=hips
        SKEL_Pelvis > SKEL_*_Thigh=upleg MH_*_Knee@leg
        SKEL_*_Thigh > SKEL_*_Calf=leg SKEL_*_Foot=foot SKEL_*_Toe0=toebase
        SKEL_*_Foot > PH_*_Foot@heel
        SKEL_Pelvis > RB_*_ThighRoll@upleg
        SKEL_Spine3 > SKEL_*_Clavicle=shoulder SKEL_*_UpperArm=arm MH_*_Elbow@forearm
        SKEL_*_UpperArm > SKEL_*_Forearm=forearm SKEL_*_Hand=hand PH_*_Hand@palm""",
    ),
    "xnalara": (
        ("left", "right"),
        """
        > root~ground@floor root~hips=hips spine~lower=spine spine~upper@chest head~neck~lower=neck
        head~neck~lower > head~neck~upper=head head~jaw@jaw
        head~neck~upper > head~eyeball~*@eye
        head~neck~upper > head~hat@crown
        root~hips > pelvis=hips
        pelvis > leg~*~thigh=upleg leg~*~knee=leg leg~*~ankle=foot leg~*~toes=toebase
        spine~upper > arm~*~shoulder~1=shoulder arm~*~shoulder~2=arm arm~*~elbow=forearm
        arm~*~elbow > arm~*~wrist=hand""",
    ),
    "sims": (
        SMALL,
        """
        > root_rot=hips spine0=spine spine2@chest neck=neck head=head
        root_rot > pelvis=hips
        pelvis > *_thigh=upleg *_calf=leg *_foot=foot *_toe=toebase
        spine2 > *_clavicle=shoulder *_upperarm=arm *_bicep@bicep *_forearm=forearm *_wrist@ulna
        *_wrist > *_hand=hand""",
    ),
    "half renamed": _plain(
        "hips spine spine.001 spine.002 head",
        "shoulder.* upper_arm.* forearm.* forearm.*.001",
        "thigh.* thigh.*.001 foot.* foot.*.001",
    ),
    "misspelt": _plain(
        "Pelvs Spnie Chets Nek Haed",
        "Sholder_* Uperarm_* ForArm_* Hnd_*",
        "Tigh_* Calve_* Ancle_* -",
    ),
    "rigged figure": _plain(
        "torso_joint_1 torso_joint_2 torso_joint_3 neck_joint_1 neck_joint_2",
        "- arm_joint_*_1 arm_joint_*_2 arm_joint_*_3",
        "leg_joint_*_1 leg_joint_*_2 leg_joint_*_3 leg_joint_*_5",
    ),
    "numbered": _plain(
        "body body.001 body.002 body.003 body.004",
        "arm.* arm.*.001 arm.*.002 arm.*.003",
        "leg.* leg.*.001 leg.*.002 leg.*.003",
    ),
    "shoulder, arm, hand": _plain(
        "Root Belly Chest Neck Head", "- Shoulder.* Arm.* Hand.*", "Hip.* Leg.* Foot.* -"
    ),
    "run together": _plain(
        "hips spine upperchest neck head",
        "*shoulder *upperarm *lowerarm *hand",
        "*upperleg *lowerleg *foot *toes",
        ("left", "right"),
    ),
    "capitals": _plain(
        "PELVIS SPINE CHEST NECK HEAD", "CLAV* UPARM* FOREARM* HAND*", "THIGH* CALF* FOOT* TOE*"
    ),
    "no sides": _plain(
        "Hips Spine Chest Neck Head",
        "Shoulder* UpperArm* Forearm* Hand*",
        "Thigh* Shin* Foot* Toe*",
        (".001", ".002"),
    ),
    "blender defaults": _plain(
        "Bone Bone.001 Bone.002 Bone.003 Bone.004",
        "Bone.*0 Bone.*1 Bone.*2 Bone.*3",
        "Bone.*4 Bone.*5 Bone.*6 Bone.*7",
        ("01", "02"),
    ),
    "spanish": _plain(
        "Cadera Columna Pecho Cuello Cabeza",
        "Hombro_* Brazo_* Antebrazo_* Mano_*",
        "Muslo_* Pierna_* Pie_* Dedos_*",
        ("Izq", "Der"),
    ),
    "french": _plain(
        "Bassin Colonne Torse Cou Tête",
        "Épaule.* Bras.* Avant-bras.* Main.*",
        "Cuisse.* Mollet.* Pied.* Orteils.*",
        ("G", "D"),
    ),
    "german": _plain(
        "Hüfte Bauch Brust Hals Kopf",
        "Schulter.* Oberarm.* Unterarm.* Hand.*",
        "Oberschenkel.* Unterschenkel.* Fuß.* Zehen.*",
    ),
    "portuguese": _plain(
        "Quadril Coluna Peito Pescoço Cabeça",
        "Ombro_* Braço_* Antebraço_* Mão_*",
        "Coxa_* Canela_* Pé_* -",
        ("Esq", "Dir"),
    ),
    "russian": _plain(
        "Таз Спина Грудь Шея Голова",
        "Ключица.* Плечо.* Предплечье.* Кисть.*",
        "Бедро.* Голень.* Стопа.* Носок.*",
        ("Л", "П"),
    ),
    "chinese": _plain(
        "骨盆 脊柱 胸 脖子 头", "*肩 *上臂 *前臂 *手", "*大腿 *小腿 *脚 *脚趾", ("左", "右")
    ),
    "caps on the joints": (
        SMALL,
        """
        > center=hips kosi=spine Bust@chest Neck/Nose=neck head=head
        Bust > kata_*=shoulder ude1_*=arm ude2_*=forearm hand_*=hand
        center > asi1_*=upleg asi2_*=leg asi3_*=foot asi4_*=toebase
        ude1_* > elbow_*_sup@forearm
        asi1_* > knee_*_sup@leg""",
    ),
    "twist bones only": (
        SMALL,
        """
        > pelvis=hips spine=spine spine2@chest neck=neck head=head
        pelvis > *_thigh=upleg *_calf=leg *_foot=foot *_toe0=toebase
        spine2 > *_clavicle=shoulder *_upperarm_twist=arm *_upperarm_twist1@bicep
        *_upperarm_twist1 > *_foretwist=forearm *_foretwist1@ulna *_hand=hand""",
    ),
    "a wrist beside the hand": (
        WORDS,
        _MIXAMO + "\n*ForeArm > *Wrist0@ulna *Wrist1@hand",
    ),
    "numbered, up to an end": (
        LR,
        """
        > spine_0=hips spine_1=spine spine_2@chest neck_0=neck head=head
        spine_2 > shoulder_*=shoulder arm_*_0=arm arm_*_1@bicep arm_*_2=forearm arm_*_3@ulna
        arm_*_3 > arm_*_end=hand finger_*@index1
        spine_0 > leg_*_0=upleg leg_*_1=leg leg_*_end=foot toe_*=toebase""",
    ),
    "named for their far ends": _plain(
        "Main Spine Chest Neck Head", "Shoulder.* Arm.* Wrist.* Hand.*", "Leg.* Ankle.* Foot.* -"
    ),
    "hand for arm, foot for leg": _plain(
        "Hips Spine Chest Neck Head", "- Hand1.* Hand2.* Hand3.*", "Foot.* Knee.* Ankle.* Toe.*"
    ),
    "l for lower": _plain(
        "HIPS TORSO CHEST - HEAD", "- UARM_* LARM_* HAND_*", "THIGH_* CALF_* FOOT_* -"
    ),
    "sides that are not in the vocabulary": _plain(
        "pelvis spine chest neck head",
        "clavicle_* shoulder_* elbow_* wrist_*",
        "hip_* knee_* ankle_* ball_*",
        ("bal", "jobb"),
    ),
    "finnish, which is not in the vocabulary": _plain(
        "Lantio Selka Rinta Kaula Paa",
        "Solisluu.* Olkavarsi.* Kyynarvarsi.* Kasi.*",
        "Reisi.* Saari.* Jalka.* Varvas.*",
    ),
}

WITH_A_SECOND_SKELETON = {"rigify", "advanced skeleton", "auto-rig pro", "mmd"}
"""Their controls copy whole limbs in place, so only names tell which copy is the limb."""

LIMB_ROLES = {
    side + part for side in SIDES for part in ("arm", "forearm", "hand", "upleg", "leg", "foot")
}


@dataclass(frozen=True)
class Bone:
    name: str
    parent: int
    position: np.ndarray  # (3,), in the world
    role: str = ""  # that it is a right answer for


def convention(name, extra=""):
    """The bones of a convention, parents first, with the `extra` lines added."""
    sides, text = CONVENTIONS[name]
    return parse(f"{text}\n{extra}", sides)


def parse(text, sides=LR):
    bones, index = [], {"": -1}
    for line in filter(str.strip, text.splitlines()):
        for side, marker in list(zip(SIDES, sides, strict=True))[: 1 + ("*" in line)]:
            parent, chain = line.replace("*", marker).split(">")
            above = index[parent.strip()]
            for entry in chain.split():
                name, _, place = entry.replace("=", "@").partition("@")
                position = _landmark(place, side) if place else bones[above].position
                role = (side if place in LEFT else "") + place if "=" in entry else ""
                bones.append(Bone(name.replace("~", " "), above, position, role))
                above = index[name] = len(bones) - 1
    return bones


def _landmark(place, side):
    return np.array((CENTRE | LEFT)[place], float) * (1 if side == "left" else -1, 1, 1)


def rig_of(bones, root_scale=(1.0, 1.0, 1.0)):
    """Bone `i` is node `i`. One more node, which is no bone, holds them all."""
    offsets = [b.position - (bones[b.parent].position if b.parent >= 0 else 0.0) for b in bones]
    count = len(bones)
    rest = Pose(
        np.array([*offsets, np.zeros(3)]).T[:, :, None],
        np.tile(np.array([0.0, 0.0, 0.0, 1.0])[:, None, None], (1, count + 1, 1)),
        np.array([*np.ones((count, 3)), root_scale]).T[:, :, None],
    )
    parents = [bone.parent if bone.parent >= 0 else count for bone in bones]
    names = [bone.name for bone in bones]
    return Rig(build_skeleton([*names, "Armature"], [*parents, -1], rest, range(count)))


def renamed(bones, rename):
    return [replace(bone, name=rename(bone.name, at)) for at, bone in enumerate(bones)]


def nameless(bones):
    return renamed(bones, lambda name, at: "")


def moved(bones, move):
    return [replace(bone, position=move(bone.position)) for bone in bones]


def below(bones, role):
    """The indices of the first bone with `role`, and of all below it."""
    found = [next(at for at, bone in enumerate(bones) if bone.role == role)]
    found.extend(at for at, bone in enumerate(bones) if bone.parent in found)
    return found


def turn(axis, degrees):
    """The matrix of a turn about "x", "y" or "z"."""
    a, b = ("xyz".index(axis) + 1) % 3, ("xyz".index(axis) + 2) % 3
    matrix, angle = np.eye(3), np.radians(degrees)
    matrix[[a, a, b, b], [a, b, a, b]] = np.cos(angle), -np.sin(angle), np.sin(angle), np.cos(angle)
    return matrix


def posed(bones, *turns):
    """Each turn is (role, axis, degrees), about the world's axis."""
    for role, axis, degrees in turns:
        part = below(bones, role)
        pivot, matrix = bones[part[0]].position, turn(axis, degrees)
        bones = [
            replace(bone, position=pivot + matrix @ (bone.position - pivot)) if at in part else bone
            for at, bone in enumerate(bones)
        ]
    return bones


def without(bones, gone):
    """The children of the bones whose indices are `gone` pass to their parents."""
    kept, index = [], {-1: -1}
    for at, bone in enumerate(bones):
        index[at] = index[bone.parent] if at in gone else len(kept)
        if at not in gone:
            kept.append(replace(bone, parent=index[bone.parent]))
    return kept


def together(first, second):
    return [*first, *(replace(b, parent=b.parent + len(first) * (b.parent >= 0)) for b in second)]


def wrong_roles(bones, **options):
    """For each role that `find_body` gets wrong, the name of the bone that it took, or None."""
    rig = rig_of(bones, **options)
    taken = {name: bones[rig.skeleton.nodes[it.joint]] for name, it in find_body(rig).roles.items()}
    return {
        role: taken[role].name if role in taken else None
        for role in {bone.role for bone in bones if bone.role}
        if role not in taken or taken[role].role != role
    }
