// three.js's mixer plays a clip forwards, which its key search is quickest at. Loading is not timed.
import { readFile } from "node:fs/promises";
import { AnimationMixer, Texture, Vector3 } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { answer, bestOf, task } from "./task.js";

const blankTextures = () => ({ name: "blank_textures", loadTexture: async () => new Texture() });
const loader = new GLTFLoader().register(blankTextures);
const gltf = await loader.parseAsync(new Uint8Array(await readFile(task.path)).buffer, "");
const nodes = await gltf.parser.getDependencies("node");
const mixer = new AnimationMixer(gltf.scene);
mixer.clipAction(gltf.animations[task.clip]).play();

// Only the bones are updated, since a skinned mesh would also invert its matrix each time.
const tops = nodes.filter((node) => node.isBone && !node.parent.isBone);
gltf.scene.updateMatrixWorld(true);
const seconds = bestOf(() => {
  mixer.setTime(0);
  for (let pose = 0; pose < task.poses; pose++) {
    mixer.update(task.step);
    for (const top of tops) top.updateMatrixWorld(true);
  }
});
const last = nodes.map((node) => new Vector3().setFromMatrixPosition(node.matrixWorld).toArray());
answer({ seconds, last });
