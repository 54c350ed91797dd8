// Usage: node load.js FILE
// Loads an FBX or a BVH in three.js, and prints each bone's position in the world.
import { readFile } from "node:fs/promises";
import { Vector3 } from "three";

const path = process.argv[2];
const data = await readFile(path);
let root;
if (path.endsWith(".fbx")) {
  const { FBXLoader } = await import("three/addons/loaders/FBXLoader.js");
  root = new FBXLoader().parse(new Uint8Array(data).buffer, "");
} else {
  const { BVHLoader } = await import("three/addons/loaders/BVHLoader.js");
  root = new BVHLoader().parse(data.toString()).skeleton.bones[0];
}
root.traverse((node) => {
  if (node.isBone) console.log(node.name, ...node.getWorldPosition(new Vector3()));
});
