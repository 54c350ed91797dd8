// three.js's CCD solver, one pass at a time so that it stops once the tip arrives or is stuck.
import { Bone, MathUtils, Vector3 } from "three";
import { CCDIKSolver } from "three/addons/animation/CCDIKSolver.js";
import { answer, bestOf, task } from "./task.js";

const bones = [new Bone()];
for (const offset of task.offsets) {
  const bone = new Bone();
  bone.position.fromArray(offset);
  bones.at(-1).add(bone);
  bones.push(bone);
}
const [joints, tip, goal] = [bones.slice(0, -1), bones.at(-1), new Bone()];

const links = joints.map((joint, index) => {
  if (!task.hinges.length) return { index };
  const [axis, low, high] = task.hinges[index];
  const about = (degrees) => new Vector3()[`set${axis}`](MathUtils.degToRad(degrees));
  // Limits act on Euler angles, whose middle one only spans ±90°: so the hinge's goes first.
  joint.rotation.order = { X: "XYZ", Y: "YZX", Z: "ZXY" }[axis];
  joint.rotation.setFromVector3(about(MathUtils.clamp(0, low, high)));
  return { index, rotationMin: about(low), rotationMax: about(high) };
});
const start = joints.map((joint) => joint.quaternion.clone());
const ik = { effector: joints.length, target: bones.length, links: links.reverse(), iteration: 1 };
const solver = new CCDIKSolver({ skeleton: { bones: [...bones, goal] } }, [ik]);

const rotations = new Float64Array(task.targets.length * joints.length * 4);
const at = new Vector3();
const seconds = bestOf(() =>
  task.targets.forEach((target, solve) => {
    joints.forEach((joint, index) => joint.quaternion.copy(start[index]));
    bones[0].updateMatrixWorld(true);
    goal.matrixWorld.setPosition(goal.position.fromArray(target));
    for (let pass = 0, before = 0; pass < task.passes; pass++) {
      const residual = at.setFromMatrixPosition(tip.matrixWorld).distanceTo(goal.position);
      if (residual <= task.tolerance || Math.abs(before - residual) <= 1e-6 * before) break;
      before = residual;
      solver.updateOne(ik);
    }
    joints.forEach((joint, index) => joint.quaternion.toArray(rotations, (solve * joints.length + index) * 4));
  }),
);
answer({ seconds, rotations: Array.from(rotations) });
