// Usage: node play_bvh.js FILE.bvh
// Plays a BVH in three.js. Prints, for each joint by name, its world position in each frame.
import { readFile } from "node:fs/promises";
import { AnimationMixer, LoopOnce, Vector3 } from "three";
import { BVHLoader } from "three/addons/loaders/BVHLoader.js";

const { skeleton, clip } = new BVHLoader().parse(await readFile(process.argv[2], "utf8"));
const joints = skeleton.bones.filter((bone) => bone.name !== "ENDSITE");
const positions = Object.fromEntries(joints.map((joint) => [joint.name, []]));

// A track's path cannot hold a name such as "mixamorig:Hips", so tracks are bound by id.
for (const track of clip.tracks) {
  const [, name, property] = track.name.match(/(.*)\.(\w+)$/);
  track.name = `${joints.find((joint) => joint.name === name).uuid}.${property}`;
}
const mixer = new AnimationMixer(joints[0]);
const action = mixer.clipAction(clip).setLoop(LoopOnce);
action.clampWhenFinished = true;
for (const time of clip.tracks[0].times) {
  action.reset().play();
  mixer.setTime(time);
  for (const joint of joints) {
    positions[joint.name].push(joint.getWorldPosition(new Vector3()).toArray());
  }
}
console.log(JSON.stringify(positions));
