// three.js's retargetClip, given the bone map, the scale and each bone's offset between the rest
// poses. Loading is not timed.
import { readFile } from "node:fs/promises";
import { Matrix4, Quaternion, Texture } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { retargetClip } from "three/addons/utils/SkeletonUtils.js";
import { answer, bestOf, task } from "./task.js";

async function load(path) {
  const blankTextures = () => ({ name: "blank_textures", loadTexture: async () => new Texture() });
  const loader = new GLTFLoader().register(blankTextures);
  const gltf = await loader.parseAsync(new Uint8Array(await readFile(path)).buffer, "");
  gltf.scene.updateMatrixWorld(true);
  const skin = gltf.scene.getObjectByProperty("isSkinnedMesh", true);
  return { ...gltf, skin, nodes: await gltf.parser.getDependencies("node") };
}

const [source, target] = [await load(task.source), await load(task.target)];
const rotationOf = (node) => node.getWorldQuaternion(new Quaternion());
const names = {};
const localOffsets = {};
for (const [to, from] of task.pairs) {
  const [bone, partner] = [target.nodes[to], source.nodes[from]];
  const offset = rotationOf(partner).invert().multiply(rotationOf(bone));
  names[bone.name] = partner.name;
  localOffsets[bone.name] = new Matrix4().makeRotationFromQuaternion(offset);
}
source.scene.skeleton = source.skin.skeleton;
const clip = source.animations.find(({ name }) => name === task.clip);
const options = { names, localOffsets, hip: source.nodes[task.hips].name, scale: task.scale };

let result;
const seconds = bestOf(() => {
  result = retargetClip(target.skin, source.scene, clip, { ...options });
});
const tracks = result.tracks.map(({ name, times, values }) => {
  const [, bone, property] = name.match(/\[(.*)\]\.(.*)/);
  const node = target.nodes.findIndex((it) => it.isBone && it.name === bone);
  return { node, property, times: [...times], values: [...values] };
});
answer({ seconds, tracks });
