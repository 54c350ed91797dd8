"""A new GLB for a skeleton that has no file. pygltflib is slow to import, so it loads late."""

import json
from typing import Any

from iktools import __version__
from iktools.errors import InputError
from iktools.formats.gltf.writing.clips import NewClip, rest_transform, write_poses
from iktools.formats.gltf.writing.draft import Draft, Json
from iktools.rig.skeleton import NO_PARENT, Skeleton


def glb_of_skeleton(skeleton: Skeleton, clip: NewClip) -> bytes:
    """Nodes keep their indices. The file has no skin, so each of them reads back as a bone."""
    if not len(skeleton):
        raise InputError("there is no bone to animate")
    draft = Draft(json_of(new_model(skeleton, f"iktools {__version__}")))
    draft.append("animations", write_poses(draft, skeleton, clip).json)
    return draft.to_glb()


def new_model(skeleton: Skeleton, generator: str) -> Any:
    """A `pygltflib.GLTF2` with one scene, which holds the skeleton at rest."""
    import pygltflib

    nodes = [pygltflib.Node() for _ in range(max(skeleton.nodes) + 1)]
    for joint, node in enumerate(skeleton.nodes):
        nodes[node] = pygltflib.Node(
            name=skeleton.names[joint] or None,
            children=[skeleton.nodes[child] for child in skeleton.children[joint]],
            **rest_transform(skeleton, joint),
        )
    parents = zip(skeleton.nodes, skeleton.parents, strict=True)
    scene = pygltflib.Scene(nodes=[node for node, parent in parents if parent == NO_PARENT])
    asset = pygltflib.Asset(generator=generator)
    return pygltflib.GLTF2(asset=asset, scene=0, scenes=[scene], nodes=nodes)


def json_of(model: Any) -> Json:
    root: Json = json.loads(model.gltf_to_json())
    return root
