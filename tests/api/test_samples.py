from tests.support.cli import iktools, refusal


def test_the_samples_run_where_they_are_written(tmp_path):
    folder = tmp_path / "new" / "demo"
    files = iktools("samples", folder, "--json").json["files"]
    assert sorted(path.name for path in folder.iterdir()) == files
    models, recorders = {"glb", "fbx", "bvh"}, {"js", "py", "gd", "cs"}
    assert {name.rpartition(".")[2] for name in files} == {"json", *models, *recorders}
    assert iktools("state", folder / "ik_doorknob.json").code == 0
    assert iktools("samples", folder).code == 0


def test_an_edited_sample_is_replaced_only_by_force(tmp_path):
    edited = tmp_path / "ik_reach.json"
    edited.write_text("mine")
    assert "ik_reach.json" in refusal("samples", tmp_path)
    assert (edited.read_text(), list(tmp_path.iterdir())) == ("mine", [edited])
    assert iktools("samples", tmp_path, "--force").code == 0
    assert "entities" in edited.read_text()


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "demo").touch()
    assert "not a folder" in refusal("samples", tmp_path / "demo")
