// Usage: node capture_pose.js FILE.glb CLIP TIME SNIPPET.js
// Stops a clip in three.js, on a model that stands on a moved and turned cart, and runs the snippet.
// Prints {pose: what capturePose returned, positions: each node's world position}.
import { readFile } from "node:fs/promises";
import * as THREE from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

const [path, clipName, time, snippetPath] = process.argv.slice(2);
const snippet = await readFile(snippetPath, "utf8");
const capturePose = new Function("THREE", `${snippet}; return capturePose;`)(THREE);

const gltf = await new GLTFLoader().parseAsync(new Uint8Array(await readFile(path)).buffer, "");
const cart = new THREE.Group().add(gltf.scene);
cart.position.set(3, 0.5, -2);
cart.rotation.set(0.1, 1.2, 0);
gltf.scene.scale.setScalar(1.5);

const mixer = new THREE.AnimationMixer(gltf.scene);
mixer.clipAction(THREE.AnimationClip.findByName(gltf.animations, clipName)).play();
mixer.setTime(Number(time));

const pose = capturePose(gltf);
const nodes = await gltf.parser.getDependencies("node");
const positions = nodes.map((node) => node.getWorldPosition(new THREE.Vector3()).toArray());
console.log(JSON.stringify({ pose, positions }));
