import { readFile } from "node:fs/promises";
import { Texture } from "three";
import { MeshoptDecoder } from "three/addons/libs/meshopt_decoder.module.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

export async function loadModel(path) {
  // Node cannot decode images, and positions do not need them.
  const blankTextures = () => ({ name: "blank_textures", loadTexture: async () => new Texture() });
  const loader = new GLTFLoader().setMeshoptDecoder(MeshoptDecoder).register(blankTextures);
  return loader.parseAsync(new Uint8Array(await readFile(path)).buffer, "");
}

// A module from any folder, with the three.js that is installed here.
export async function loadModule(path) {
  const text = await readFile(path, "utf8");
  const resolved = text.replace(/from "(three[^"]*)"/g, (_, name) => `from "${import.meta.resolve(name)}"`);
  return import(`data:text/javascript,${encodeURIComponent(resolved)}`);
}
