// Adds IK to a rig in three.js. Written by `iktools export`.
//
//   const ik = addIK(gltf);  // in the rest pose: before any clip has played
//   ik.limbs.leftleg.target.position.set(0.1, 0.3, 0.2);  // in the model's space, as is `.pole`
//   ik.update();  // each frame, after the mixer
import { Bone, PropertyBinding, Quaternion, Vector3 } from "three";
import { CCDIKSolver } from "three/addons/animation/CCDIKSolver.js";

// `target` and `pole` are in the model's space. `axis` and `tip` are in the last of `bones`.
export const LIMBS = [];

// `model` is what GLTFLoader gave you, or any Object3D that holds the bones, such as a clone.
export function addIK(model) {
  const root = model.scene ?? model;
  const bones = [];
  const index = (bone) => bones.push(bone) - 1;
  const limbs = LIMBS.map((limb) => {
    const joints = limb.bones.map((bone) => find(model, bone));
    const end = limb.end && find(model, limb.end);
    const effector = limb.tip ? marker(joints.at(-1), limb.tip) : end;
    const [target, pole] = [limb.target, limb.pole].map((point) => point && marker(root, point));
    const links = joints.map((joint) => ({ index: index(joint) })).reverse();
    const iteration = limb.axis ? 10 : 200;
    const ik = { target: index(target), effector: index(effector), links, iteration };
    return { ...limb, joints, end, effector, target, pole, ik };
  });
  // The solver wants a mesh only for its list of bones, so the skin's own list can stay as it is.
  const iks = limbs.map((limb) => limb.ik);
  const solver = new CCDIKSolver({ skeleton: { bones } }, iks);

  function update() {
    root.updateWorldMatrix(true, true);
    for (const limb of limbs) {
      if (limb.axis) bend(limb);
      face(limb);
      solver.updateOne(limb.ik);
      if (limb.tip && limb.end) limb.end.position.copy(inParent(limb.end, limb.effector));
    }
  }
  return { solver, iks, bones, limbs: Object.fromEntries(limbs.map((it) => [it.name, it])), update };
}

// CCD knows no pole, and cannot tell which way a straight limb folds. So each limb is first bent
// about its hinge, by the law of cosines, and then turned to face its target and pole.
function bend({ joints: [root, knee], effector, target, axis, limit }) {
  const [upper, lower] = [from(knee, root, knee).negate(), from(knee, effector, knee)];
  const hinge = new Vector3(...axis).applyQuaternion(knee.quaternion);
  const along = upper.dot(hinge) + lower.dot(hinge);
  const [a, b] = [upper, lower].map((side) => side.projectOnPlane(hinge));
  const span = from(root, target, knee).lengthSq() - along * along;
  const cosine = (span - a.lengthSq() - b.lengthSq()) / (2 * a.length() * b.length());
  const [least, most] = limit.map((degrees) => (degrees * Math.PI) / 180);
  const wanted = Math.min(Math.max(Math.acos(Math.min(Math.max(cosine, -1), 1)), least), most);
  turn(knee, new Quaternion().setFromAxisAngle(hinge, wanted - angleAbout(hinge, a, b)));
}

function face({ joints: [root, knee], effector, target, pole }) {
  const line = from(root, target, root).normalize();
  turn(root, new Quaternion().setFromUnitVectors(from(root, effector, root).normalize(), line));
  if (!pole) return;
  const angle = angleAbout(line, from(root, knee, root), from(root, pole, root));
  turn(root, new Quaternion().setFromAxisAngle(line, angle));
}

function angleAbout(axis, a, b) {
  return Math.atan2(a.clone().cross(b).dot(axis), a.dot(b) - a.dot(axis) * b.dot(axis));
}

function turn(bone, rotation) {
  bone.quaternion.premultiply(rotation).normalize();
  bone.updateMatrixWorld(true);
}

// The vector between two objects, in the space of `bone`'s parent.
function from(start, end, bone) {
  return inParent(bone, end).sub(inParent(bone, start));
}

function inParent(bone, object) {
  return bone.parent.worldToLocal(new Vector3().setFromMatrixPosition(object.matrixWorld));
}

function marker(parent, position) {
  const bone = new Bone();
  bone.position.fromArray(position);
  parent.add(bone);
  return bone;
}

// three.js changes names, and numbers those that repeat, so the node's index decides where it can.
function find(model, { name, node }) {
  const wanted = PropertyBinding.sanitizeNodeName(name);
  const scored = [];
  (model.scene ?? model).traverse((object) => {
    const isNode = model.parser?.associations.get(object)?.nodes === node;
    if (isNode && object.name.startsWith(wanted)) scored[0] = object;
    else if (object.name === wanted) scored[object.isBone ? 1 : 2] ??= object;
  });
  const found = scored.find(Boolean);
  if (!found) throw new Error(`The model has no bone called ${name}.`);
  return found;
}
