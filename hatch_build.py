"""Leaves meshopt out of an install on musl, such as Alpine, where it would need a compiler.

No environment marker tells musl from glibc, so this goes by the machine that builds iktools.
"""

from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.tags import platform_tags


class WithoutMeshoptOnMusl(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        if any(tag.startswith("musllinux") for tag in platform_tags()):
            needs = metadata["dependencies"]
            metadata["dependencies"] = [it for it in needs if not it.startswith("meshopt")]
