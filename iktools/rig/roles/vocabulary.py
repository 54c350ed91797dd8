"""What the words in bone names mean. Words are lower case, with their accents left off.

A part is what a word says, which is not yet a role: a "shoulder" is the collar bone in one rig and
the upper arm in the next, and a "leg" can be any bone of one.
"""

_SIDES = {
    "left": """l left le lf lt lft izq izquierdo izquierda gauche links linke linker linkes esq
        esquerdo esquerda sx sinistro sinistra hidari л лев левыи левая левое лево 左 왼 왼쪽""",
    "right": """r right ri rt rg rgt rht der derecho derecha droit droite rechts rechte rechter
        rechtes dir direito direita dx destro destra migi п прав правыи правая правое право 右
        오른 오른쪽""",
}

_PARTS = {
    "hips": """hips pelvis pelvic cadera caderas bassin becken hufte huefte quadril bacino
        sacrum sacroiliac koshi таз 下半身 腰 骨盆 骨盤 盆骨 臀 臀部 髋 골반""",
    "spine": """spine spinal abdomen waist belly tummy stomach chest torso thorax ribcage ribs
        lumbar thoracic lowerback upperback columna espina espalda pecho colonne torse poitrine
        wirbelsaule rucken bauch brust coluna espinha peito позвоночник спина грудь торс 上半身
        胸 胸部 脊柱 脊椎 背骨 척추 가슴""",
    "neck": "neck cervical cuello cou hals nacken pescoco collo kubi шея 首 颈 脖子 頸 목",
    "head": """head skull skullbase cranium cabeza tete kopf cabeca testa atama голова 頭 头
        头部 頭部 머리""",
    "collar": """clavicle clavical clav collar collarbone scapula scap sternoclavicular clavicula
        clavicule clavicola schlusselbein ключица 鎖骨 锁骨 쇄골""",
    "shoulder": """shoulder sholder shldr shld hombro epaule schulter ombro spalla kata плечо 肩
        肩膀 어깨""",
    "upperarm": "upperarm uparm uarm humerus 上腕 上臂 大臂 二の腕",
    "arm": "arm bicep biceps brazo bras braco braccio ude рука 腕 臂 手臂 胳膊 팔",
    "forearm": """forearm forarm foarm lowerarm loarm farm elbow radius ulna antebrazo codo coude
        ellbogen ellenbogen antebraco cotovelo avambraccio gomito hiji предплечье локоть
        ひじ 肘 前腕 前臂
        小臂 下臂 手肘 팔꿈치""",
    "hand": """hand wrist radiocarpal mano muneca poignet handgelenk mao pulso polso tekubi кисть
        запястье ладонь 手首 手 手腕 手掌 손 손목""",
    "palm": "palm fist",
    "hip": "hip hanche anca",
    "thigh": """thigh thig thight tigh upleg upperleg uleg femur muslo cuisse oberschenkel coxa
        coscia momo бедро 大腿 太もも 太腿 허벅지""",
    "leg": "leg pierna jambe bein perna gamba ashi нога 足 腿 다리",
    "shin": """shin calf knee lowerleg loleg shank crus tibia rodilla pantorrilla espinilla genou
        mollet knie unterschenkel schienbein wade joelho canela panturrilha ginocchio hiza голень
        колено ひざ 膝 膝盖 小腿 すね 下腿 무릎 종아리""",
    "foot": """foot feet ankle talus talocrural pie tobillo pied cheville fuss knochel pe tornozelo
        piede caviglia ashikubi стопа ступня лодыжка 足首 脚 腳 脚踝 脚掌 발 발목""",
    "heel": "heel",
    "toe": """toe toes toebase ball forefoot metatarsophalangeal orteil orteils zeh zehe zehen
        tsumasaki носок つま先 足先 脚趾 脚尖 발가락""",
    "thumb": "thumb pulgar pouce daumen polegar pollice 親指 拇指",
    "finger": """finger fingers digit index pointer ring pinky pinkie little metacarpal carpal dedo
        dedos doigt палец 指 人指 中指 薬指 小指 食指 无名指""",
    "face": """eye eyes eyeball eyelid eyebrow brow jaw chin nose mouth lip lips tongue teeth ojo
        oeil auge olho глаз 目 両目 眼""",
    "tail": "tail cola queue schwanz cauda хвост 尻尾 しっぽ 尾",
    "wing": "wing wings ala aile flugel asa крыло 翼 羽 翅膀",
    "other": """hair ponytail skirt cape cloak coat cloth dress sleeve scarf ribbon belt armor
        armour pad guard weapon sword shield gun prop breast bust ear horn antenna tentacle fin
        antennae antler tusk whisker mandible pincer palp pedipalp fang chelicera flipper turbine
        turb rotor propeller thruster hat plume halo feather forehead camera light mesh geo
        髪 スカート 袖""",
}

_KINDS = {
    "upper": "upper up upr top high hi ober superior haut верх 上",
    "lower": "lower low lo lwr fore down bottom unter avant ante inferior bas низ 下",
    "twist": "twist twst twk roll 捩 捩り 扭",
    "helper": """end nub tip leaf site endsite null dummy virtual helper hlp share part corrective
        correct cor adj aux assist muscle bulge jiggle jig socket slot attach attachment holder
        pole target effector goal aim look lookat orient vector platform pivot scale 先 補助
        ダミー キャンセル""",
    "control": "ik fk ctrl ctl control controller con mch org tweak vis wgt drv driver",
    "deform": "def deform",
    "plain": """bone joint jnt bind bip skel rig base bend stretch middle mid front hind rear main
        body back""",
}


def _meanings(groups: dict[str, str]) -> dict[str, str]:
    return {word: meaning for meaning, words in groups.items() for word in words.split()}


SIDE_OF = _meanings(_SIDES)
PART_OF = _meanings(_PARTS)
KIND_OF = _meanings(_KINDS)
WORDS = SIDE_OF.keys() | PART_OF.keys() | KIND_OF.keys()

PART_OF_LONE_WORD = {"main": "hand", "back": "spine", "body": "spine"}
"""Words that name a part only in a name that has no other: `Main_G`, but not `arm_main_L`."""

FINGER_OF = _meanings(
    {
        "thumb": _PARTS["thumb"],
        "index": "index pointer indice 人指 食指",
        "middle": "middle mid medio majeur 中指",
        "ring": "ring anular annulaire 薬指 无名指",
        "pinky": "pinky pinkie little small menique auriculaire 小指",
    }
)
PALM_WORDS = {"palm", "metacarpal", "carpal", "meta"}
END_WORDS = {"end", "nub", "tip", "leaf", "site", "endsite", "先"}
EYE_WORDS = {"eye", "eyeball", "ojo", "oeil", "auge", "olho", "глаз", "目", "眼"}
JAW_WORDS = {"jaw"}
NEAR_THE_EYE = {"lid", "brow", "lash", "lashes", "blink", "corner", "inner", "outer", "upper"}
