// Records what Unity shows, for `iktools --pose-file` or a scene's "pose".
//
// Put this on the model's root, which must be in its rest pose when the scene starts, and list the
// IK's targets and hints. It writes the file when it is disabled. It has never been run in Unity.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using UnityEngine;

[DefaultExecutionOrder(32000)] // after every script that solves IK in LateUpdate
public class UnityRecorder : MonoBehaviour
{
    public Transform[] targets = { };
    public string path = "recording.json";

    readonly List<string> frames = new List<string>();
    Transform[] bones;
    string rest;

    void Awake()
    {
        bones = GetComponentsInChildren<Transform>().Skip(1).Except(targets).ToArray();
        // An importer may give bones other axes. With the rest pose, iktools can turn them back.
        rest = Bones();
    }

    void LateUpdate()
    {
        var places = string.Join(",", targets.Select(it => $"{Quoted(it.name)}:{{{Place(it)}}}"));
        var time = FormattableString.Invariant($"{Time.timeAsDouble}");
        frames.Add($"{{\"time\":{time},\"bones\":{Bones()},\"targets\":{{{places}}}}}");
    }

    void OnDisable()
    {
        var header = $"\"version\":1,\"space\":\"unity\",\"world\":true,\"rest\":{rest}";
        File.WriteAllText(path, $"{{{header},\"frames\":[{string.Join(",\n", frames)}]}}");
        Debug.Log($"Recorded {frames.Count} frames in {Path.GetFullPath(path)}");
    }

    string Bones() =>
        "[" + string.Join(",", bones.Select(it => $"{{\"name\":{Quoted(it.name)},{Place(it)}}}")) + "]";

    static string Place(Transform it)
    {
        var (at, turn) = (it.position, it.rotation);
        return FormattableString.Invariant(
            $"\"position\":[{at.x},{at.y},{at.z}],\"quaternion\":[{turn.x},{turn.y},{turn.z},{turn.w}]");
    }

    static string Quoted(string text) =>
        "\"" + text.Replace("\\", "\\\\").Replace("\"", "\\\"") + "\"";
}
