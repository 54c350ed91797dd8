"""The script that runs ufbx, in a process of its own: FBX bytes in, plain values out.

The binding of ufbx 0.0.5 miscounts references: whatever is taken from one of its lists loses one,
and is then freed while still in use. So everything is pinned and nothing is freed, which only a
process that is about to end can afford. It imports neither numpy nor iktools, to start quickly.
"""

import ctypes
import gc
import marshal
import os
import sys
from array import array
from typing import Any

PIVOTS = ("RotationOffset", "RotationPivot", "ScalingOffset", "ScalingPivot")
_PROPERTIES = ("Lcl Rotation", "PreRotation", "PostRotation", *PIVOTS)
DEFAULT_TAKE = "Take 001"  # Maya and 3ds Max write it into every file, animated or not


def pinned(value: Any) -> Any:
    ctypes.c_ssize_t.from_address(id(value)).value += 1 << 28
    return value


def each(values: Any) -> list[Any]:
    return [pinned(value) for value in pinned(values)]


def raw(values: Any) -> bytes:
    if type(pinned(values)).__name__ == "Uint32List":  # the one kind that has no buffer
        return array("I", values).tobytes()
    return bytes(memoryview(values)) if len(values) else b""


def load(ufbx: Any, data: bytes, with_geometry: bool) -> Any:
    """In metres with +Y up, as engines import it: no node is added or scaled for the unit."""
    scene = ufbx.load_memory(
        data,
        file_format=ufbx.FileFormat.FBX,
        target_axes=ufbx.axes_right_handed_y_up,
        target_unit_meters=1.0,
        space_conversion=ufbx.SpaceConversion.MODIFY_GEOMETRY,
        handedness_conversion_axis=ufbx.MirrorAxis.X,
        inherit_mode_handling=ufbx.InheritModeHandling.COMPENSATE,
        index_error_handling=ufbx.IndexErrorHandling.CLAMP,
        ignore_geometry=not with_geometry,
        ignore_embedded=True,
        skip_skin_vertices=True,
    )
    each(pinned(scene).elements)
    return scene


def describe(ufbx: Any, scene: Any) -> dict[str, Any]:
    """All but the keys. Nodes refer to one another by `id`."""
    nodes = [node for node in each(scene.nodes) if not node.is_root]
    nodes.sort(key=lambda node: (node.is_scale_helper, node.element_id))
    settings = pinned(scene.settings)
    return {
        "unit": settings.unit_meters,
        "axes": [int(axis) for axis in settings.axes],
        "frame_rate": settings.frames_per_second,
        "ticks_per_second": pinned(scene.metadata).ktime_second,
        "nodes": [_node(node) for node in nodes],
        "meshes": [_mesh(node) for node in nodes if node.mesh and node.mesh.num_triangles],
        "takes": [_take(ufbx, scene, stack) for stack in each(scene.anim_stacks)],
    }


def _node(node: Any) -> dict[str, Any]:
    properties = {name: pinned(node.props).find_prop(name) for name in _PROPERTIES}
    scaled_by = node.inherit_scale_node
    return {
        "id": node.typed_id,
        "name": node.name,
        "parent": node.parent.typed_id,
        "transform": [x for part in node.local_transform for x in part],
        "is_bone": bool(node.bone),
        "is_helper": node.is_scale_helper,
        # What a writer needs to turn a transform back into the node's properties.
        "properties": {name: it.value_vec4[:3] for name, it in properties.items() if it},
        "rotation_order": node.rotation_order.name,
        "scaled_by": scaled_by.typed_id if scaled_by else None,
        "turned": tuple(node.adjust_pre_rotation),
        "unit": node.adjust_translation_scale,
        "compensation": node.adjust_post_scale,
        "is_mirrored": bool(node.adjust_mirror_axis),
    }


def _mesh(node: Any) -> dict[str, Any]:
    mesh = node.mesh
    clusters = [it for skin in each(mesh.skin_deformers)[:1] for it in each(skin.clusters)]
    return {
        "node": node.typed_id,
        "to_node": _numbers(node.geometry_to_node),
        "vertices": raw(mesh.vertices),
        "corners": raw(mesh.vertex_indices),
        "faces": raw(mesh.faces),
        "face_materials": raw(mesh.face_material),
        "materials": [(it.name, _colour(it)) for it in each(node.materials)],
        "clusters": [
            (it.bone_node.typed_id, _numbers(it.geometry_to_bone), *map(raw, lists))
            for it in clusters
            if it.bone_node
            for lists in [(it.vertices, it.weights)]
        ],
    }


def _numbers(matrix: Any) -> list[float]:
    return [x for column in matrix for x in column]


def _colour(material: Any) -> tuple[float, ...] | None:
    colour = pinned(pinned(material.pbr).base_color)
    return colour.value_vec4[:3] if colour.has_value and not colour.texture else None


def _take(ufbx: Any, scene: Any, stack: Any) -> dict[str, Any] | None:
    """None for an empty take."""
    keyed = [it for layer in each(stack.layers) for it in each(layer.anim_props)]
    curves = [
        curve
        for it in keyed
        if it.prop_name.startswith("Lcl ") or it.prop_name == "DeformPercent"
        for curve in pinned(it.anim_value.curves)
        if curve and len(curve.keyframes)
    ]
    if not curves:
        return None
    moves = any(curve.min_value != curve.max_value for curve in curves)
    if stack.name == DEFAULT_TAKE and not moves and _holds_stored_pose(ufbx, scene, stack):
        return None
    start, end = stack.time_begin, stack.time_end
    if not start < end:
        start, end = min(it.min_time for it in curves), max(it.max_time for it in curves)
    return {"name": stack.name, "start": start, "end": end}


def _holds_stored_pose(ufbx: Any, scene: Any, stack: Any) -> bool:
    return all(
        abs(a - b) < 1e-4
        for node in each(scene.nodes)
        for parts in [ufbx.evaluate_transform(stack.anim, node, stack.time_begin)]
        for held, stored in zip(parts, node.local_transform, strict=True)
        for a, b in zip(held, stored, strict=True)
    )


def bake(ufbx: Any, scene: Any, stack: Any) -> list[tuple[int, str, bytes]]:
    """(node id, property, rows of a time and a value) with pivots and layers folded in."""
    tracks, rate = [], pinned(scene.settings).frames_per_second
    rate = rate if 20.0 <= rate <= 240.0 else 30.0  # curves between far keys are sampled on frames
    for node in each(pinned(ufbx.bake_anim(scene, stack.anim, resample_rate=rate)).nodes):
        for name in ("translation", "rotation", "scale"):
            keys = pinned(getattr(node, f"{name}_keys"))
            keys = [keys[0]] if len(keys) and getattr(node, f"constant_{name}") else keys
            rows = array("d", [x for key in keys for x in (key.time, *key.value)])
            tracks.append((node.typed_id, name, rows.tobytes()))
    return tracks


def main(request: str, packages: str) -> None:
    gc.disable()
    sys.path.append(packages)
    import ufbx

    answer: Any
    try:
        scene = load(ufbx, sys.stdin.buffer.read(), with_geometry=request == "scene")
        if request == "scene":
            answer = describe(ufbx, scene)
        else:
            answer = [bake(ufbx, scene, stack) for stack in each(scene.anim_stacks)]
    except ufbx.UfbxError as error:
        answer = str(error)
    sys.stdout.buffer.write(marshal.dumps(answer))
    sys.stdout.buffer.flush()
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
