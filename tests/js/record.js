// Usage: node record.js HUMANOID.glb RECORDER.js
// A game whose left foot follows a target, with three.js's CCDIKSolver, at an uneven frame rate.
// Prints its recording when healthy, with too few iterations, and with a knee that flips.
import { Bone, Group, Vector3 } from "three";
import { CCDIKSolver } from "three/addons/animation/CCDIKSolver.js";
import { loadModel, loadModule } from "./load.js";

const { Recorder } = await loadModule(process.argv[3]);

async function play(fault) {
  const gltf = await loadModel(process.argv[2]);
  const cart = new Group().add(gltf.scene);
  cart.position.set(3, 0, -2);
  cart.rotation.y = 1.2;
  const target = new Bone();
  gltf.scene.add(target);
  const names = ["LeftUpLeg", "LeftLeg", "LeftFoot"];
  const bones = [...names.map((name) => gltf.scene.getObjectByName(`mixamorig${name}`)), target];
  const rest = bones.map((bone) => bone.quaternion.clone());
  const iteration = fault === "iterations" ? 1 : 300;
  const ik = { target: 3, effector: 2, links: [{ index: 1 }, { index: 0 }], iteration };
  const solver = new CCDIKSolver({ skeleton: { bones } }, [ik]);
  const recorder = new Recorder(gltf, { foot: target });
  for (let frame = 0, time = 100; frame < 40; frame += 1, time += frame % 3 ? 1 / 60 : 1 / 25) {
    const along = time - 100;
    bones.forEach((bone, index) => bone.quaternion.copy(rest[index]));
    // With nothing to say which way the knee folds, CCD picks the side that the target is on.
    const forward = fault === "flip" ? 0.3 * along - 0.15 : -0.1 - 0.05 * along;
    target.position.copy(new Vector3(0.09, 0.3 + 0.03 * Math.sin(3 * along), forward));
    cart.updateMatrixWorld(true);
    solver.update();
    recorder.record(time);
  }
  return recorder;
}

const faults = ["healthy", "iterations", "flip"];
const recordings = await Promise.all(faults.map(async (fault) => [fault, await play(fault)]));
console.log(JSON.stringify(Object.fromEntries(recordings)));
