"""Which versions and extensions of glTF can be read rightly."""

import json
import re

from iktools.errors import InputError, listed
from iktools.formats.fields import Fields

MESHOPT_EXTENSIONS = ("EXT_meshopt_compression", "KHR_meshopt_compression")

_READ = (
    *MESHOPT_EXTENSIONS,
    "KHR_draco_mesh_compression",
    "KHR_mesh_quantization",
    "KHR_animation_pointer",
    "EXT_mesh_gpu_instancing",
    "VRM",
    "VRMC_vrm",
    "VRMC_vrm_animation",
    "VRMC_node_constraint",  # not applied, which `unapplied` says
)
# Looks, sound, metadata and what an engine simulates: none changes a node, a key or a vertex.
_HARMLESS = re.compile(
    r"_(materials?|textures?|lights?|image|techniques|audio|xmp|lod|node_visibility|springBone)"
    r"(_|$)"
)
_LOOKS = ("materials", "textures", "images", "samplers", "cameras")
_SHAPES = ("nodes", "meshes", "skins", "animations", "accessors", "bufferViews", "buffers")


def require_readable(root: Fields) -> None:
    """Refuse a file whose version or required extensions are not supported."""
    asset = root.child("asset").data
    for key, is_read in (("version", r"2(\.|$)"), ("minVersion", r"2(\.0)?$")):
        if asset.get(key) is not None and not re.match(is_read, version := str(asset[key])):
            raise InputError(f"this is glTF {version[:20]}. Export it again as glTF 2.0.")
    required = map(str, root.array("extensionsRequired"))
    if lacking := [it for it in required if it not in _READ and not _is_harmless(root, it)]:
        raise InputError(
            f"it requires the extension {listed(lacking, 'and')}, which iktools cannot read. "
            "Export it again without that."
        )


def _is_harmless(root: Fields, extension: str) -> bool:
    def is_used_in(keys: tuple[str, ...]) -> bool:
        return f"{json.dumps(extension)}:" in json.dumps([root.data.get(key) for key in keys])

    return bool(_HARMLESS.search(extension)) or (is_used_in(_LOOKS) and not is_used_in(_SHAPES))


def unapplied(nodes: list[Fields]) -> tuple[str, ...]:
    """Clauses on the node constraints that an engine applies and iktools does not."""
    names = [
        node.text("name") or f"@{index}"
        for index, node in enumerate(nodes)
        if "extensions" in node and "VRMC_node_constraint" in node.child("extensions")
    ]
    reason = f"VRMC_node_constraint is not applied, so an engine may turn {listed(names, 'and')}"
    return (f"{reason} otherwise",) if names else ()
