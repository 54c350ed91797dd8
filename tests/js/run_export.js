// Usage: node run_export.js FILE.glb SCRIPT.js [FILE.glb SCRIPT.js …]
// Runs each exported set-up on a model that is moved, turned and scaled: at rest, and with each
// target drawn in and aside. Prints the world positions of every solve.
import { Vector3 } from "three";
import { loadModel, loadModule } from "./load.js";

console.warn = () => {};
const inWorld = (object) => object && object.getWorldPosition(new Vector3()).toArray();

async function solves(model, script) {
  const gltf = await loadModel(model);
  gltf.scene.position.set(3, 0.5, -2);
  gltf.scene.rotation.set(0.1, 1.2, 0);
  gltf.scene.scale.setScalar(1.5);
  const ik = (await loadModule(script)).addIK(gltf);
  return Object.values(ik.limbs).flatMap(({ name, joints, effector, target, pole }) => {
    const root = gltf.scene.worldToLocal(joints[0].getWorldPosition(new Vector3()));
    const line = target.position.clone().sub(root);
    const aside = line.clone().cross(new Vector3(1, 2, 3)).setLength(line.length());
    return [[1, 0], [0.9, 0], [0.75, 0.3], [0.6, -0.2]].map(([near, off]) => {
      target.position.copy(root).addScaledVector(line, near).addScaledVector(aside, off);
      ik.update();
      const points = [...joints, effector].map(inWorld);
      return { limb: name, points, target: inWorld(target), pole: inWorld(pole) };
    });
  });
}

const results = [];
for (let at = 2; at < process.argv.length; at += 2) {
  results.push(await solves(process.argv[at], process.argv[at + 1]));
}
console.log(JSON.stringify(results));
