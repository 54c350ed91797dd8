import pytest
from hypothesis import given
from hypothesis import strategies as st

from iktools.rig.roles import is_twist_name, name_tokens
from iktools.rig.roles.vocabulary import KIND_OF, PART_OF, SIDE_OF, WORDS


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("mixamorig:LeftUpLeg", "left up leg"),
        ("rig|Bip01 L Thigh_046", "bip 01 l thigh 046"),
        ("LeftArm:2", "left arm"),
        ("LHipJoint", "l hip joint"),
        ("lfemur", "l femur"),
        ("mixamorigleftforearm", "mixamorig left forearm"),
        ("Épaule.G", "epaule g"),
        ("左足ＩＫ", "左 足 ik"),
        ("ЛеваяРука", "левая рука"),
        ("handle rear armour", "handle rear armour"),
        ("", ""),
    ],
)
def test_names_split_into_words(name, words):
    assert name_tokens(name) == tuple(words.split())


def test_twist_bones_are_known_by_name():
    assert all(map(is_twist_name, ("lThighTwist", "LeftArmRoll", "l_forearmtwist1", "左腕捩")))
    assert not any(map(is_twist_name, ("Troll_Arm", "controller", "lThighBend", "twist:Arm")))


def test_each_word_of_the_vocabulary_can_be_met_and_has_one_meaning():
    assert [word for word in WORDS if name_tokens(word) != (word,)] == []
    assert len(WORDS) == len(SIDE_OF) + len(PART_OF) + len(KIND_OF)


@given(st.text())
def test_any_text_gives_words_with_no_separators(name):
    assert all(word and not set(word) & set(" _.:|") for word in name_tokens(name))
