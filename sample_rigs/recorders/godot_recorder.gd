## Records what Godot 4.3 or later shows, for `iktools --pose-file` or a scene's "pose".
##
## Put this on any node, and fill in the skeleton and the IK's targets and poles.
## It writes the file when the node leaves the tree. It has never been run in Godot.
extends Node

@export var skeleton: Skeleton3D
## Each is recorded under its node's name, or with `name_by_parent` as "Parent/Name".
@export var targets: Array[Node3D] = []
@export var name_by_parent := false
@export var path := "user://recording.json"

var _frames := []
var _rest := {}
var _time := 0.0


func _ready() -> void:
	# A bone map gives bones other axes. With the rest pose, iktools can turn them back.
	for bone in skeleton.get_bone_count():
		var rest := skeleton.global_transform * skeleton.get_bone_global_rest(bone)
		_rest[skeleton.get_bone_name(bone)] = _pack(rest)
	# Modifiers' results are in the skeleton only while this signal is emitted.
	skeleton.skeleton_updated.connect(_record)


func _process(delta: float) -> void:
	_time += delta


func _exit_tree() -> void:
	var recording := {"version": 1, "space": "godot", "world": true, "rest": _rest, "frames": _frames}
	var file := FileAccess.open(path, FileAccess.WRITE)
	file.store_string(JSON.stringify(recording, "", false))
	print("Recorded %d frames in %s" % [_frames.size(), file.get_path_absolute()])


func _record() -> void:
	var bones := {}
	for bone in skeleton.get_bone_count():
		var pose := skeleton.global_transform * skeleton.get_bone_global_pose(bone)
		bones[skeleton.get_bone_name(bone)] = _pack(pose)
	var places := {}
	for target in targets:
		var prefix := "%s/" % target.get_parent().name if name_by_parent else ""
		places[prefix + target.name] = _pack(target.global_transform)
	_frames.append({"time": _time, "bones": bones, "targets": places})


func _pack(transform: Transform3D) -> Dictionary:
	var at := transform.origin
	var turn := transform.basis.get_rotation_quaternion()
	return {"position": [at.x, at.y, at.z], "quaternion": [turn.x, turn.y, turn.z, turn.w]}
