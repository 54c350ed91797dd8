// Records what three.js shows, for `iktools --pose-file` or a scene's "pose".
//
//   const recorder = new Recorder(gltf, { foot: footTarget });  // targets are Object3Ds
//   recorder.record(seconds);  // each frame, after the mixer and your IK have run
//   recorder.download("recording.json");  // or JSON.stringify(recorder)
import { Object3D } from "three";

const rounded = (vector) => vector.toArray().map((number) => Number(number.toPrecision(7)));

function local({ position, quaternion, scale }) {
  return { position: rounded(position), quaternion: rounded(quaternion), scale: rounded(scale) };
}

function inWorld(object) {
  const placed = new Object3D();
  object.updateWorldMatrix(true, false);
  object.matrixWorld.decompose(placed.position, placed.quaternion, placed.scale);
  return local(placed);
}

export class Recorder {
  // `model` is what GLTFLoader gave you, or any Object3D that holds the bones, such as a clone.
  constructor(model, targets = {}) {
    this.root = model.scene ?? model;
    this.targets = Object.entries(targets);
    this.frames = [];
    this.bones = [];
    this.root.traverse((object) => {
      const node = model.parser?.associations.get(object)?.nodes;
      const isOwn = model.parser ? node !== undefined : object !== this.root && !object.isMesh;
      if (isOwn) this.bones.push({ object, node });
    });
  }

  record(time) {
    this.frames.push({
      time,
      placement: inWorld(this.root),
      bones: this.bones.map(({ object, node }) => ({ name: object.name, node, ...local(object) })),
      targets: Object.fromEntries(this.targets.map(([name, object]) => [name, inWorld(object)])),
    });
  }

  toJSON() {
    return { version: 1, space: "gltf", frames: this.frames };
  }

  download(name = "recording.json") {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([JSON.stringify(this)], { type: "application/json" }));
    link.download = name;
    link.click();
  }
}
