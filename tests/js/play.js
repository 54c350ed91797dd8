// Usage: node play.js FILE.glb CLIP TIMES
// Plays a clip in three.js. Prints, for each node, its world position at each of the JSON TIMES.
import { AnimationMixer, LoopOnce, Vector3 } from "three";
import { loadModel } from "./load.js";

const [path, clipName, times] = process.argv.slice(2);

const gltf = await loadModel(path);
const nodes = await gltf.parser.getDependencies("node");

const clip = gltf.animations.find((candidate) => candidate.name === clipName);
if (!clip) throw new Error(`${path} has no clip called ${clipName}`);
const mixer = new AnimationMixer(gltf.scene);
const action = mixer.clipAction(clip).setLoop(LoopOnce);
action.clampWhenFinished = true;

const positions = nodes.map(() => []);
for (const time of JSON.parse(times)) {
  action.reset().play();
  mixer.setTime(time);
  nodes.forEach((node, index) => {
    positions[index].push(node.getWorldPosition(new Vector3()).toArray());
  });
}
console.log(JSON.stringify(positions));
