"""Write the sample models: `python -m sample_rigs.make [FOLDER]`."""

import sys
from pathlib import Path

from .bumps import bumps
from .bvh import bvh_of_walk
from .crane import crane
from .export import glb_of_figure
from .fbx import fbx_of_figure
from .fox import fox
from .humanoid import humanoid
from .rough import rough

FIGURES = {
    "humanoid.glb": humanoid,
    "fox.glb": fox,
    "crane.glb": crane,
    "bumps.glb": bumps,
    "rough.glb": rough,
}


def make(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, figure in FIGURES.items():
        (folder / name).write_bytes(glb_of_figure(figure()))
    (folder / "humanoid.fbx").write_bytes(fbx_of_figure(humanoid()))
    (folder / "walk.bvh").write_bytes(bvh_of_walk(humanoid()))


if __name__ == "__main__":
    make(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
