"""A row knows its plan, a saved field its row, and a journal its result file."""

import io
import itertools
import os
import shutil
import signal
import zlib
from pathlib import Path

import h5py
import numpy as np
import oracle
import pytest
from outputs import LFS_POINTER, archive, export, faults, files, held_run, killed_run, other_plans, run
from program import finish, heatfarm, heatfarm_json, read_group

COUNT = 20


@pytest.fixture(autouse=True)
def plans(in_scratch_folder):
    """The files of `plans` and `other` agree in names, sizes and times."""
    archive(other_plans("other", COUNT))
    return archive(oracle.write_small_plans("plans", COUNT))


def fresh(data="plans", *options):
    run("--overwrite", *options, out="fresh.h5", data=data)
    return export("fresh.h5")


def runs_of_rows():
    return read_group("out.h5")["run"].tolist()


def test_the_hash_is_of_the_plan_as_loaded_whatever_its_form_and_the_walls(plans):
    run()
    hashes = read_group("out.h5")["plan_hash"].tolist()
    assert len(set(hashes) - {0}) == COUNT
    domain, interior = oracle.small_plan(1)
    np.save(plans / "b1_domain.npy", np.asfortranarray(domain, np.float32))
    np.save(plans / "b1_interior.npy", interior.astype(np.int64))
    run("--overwrite", "--warm-wall", 40)
    rows = read_group("out.h5")
    assert rows["plan_hash"].tolist() == hashes and rows["magnitude"].tolist() == [40] * COUNT


def test_other_plans_with_the_same_sizes_and_times_are_solved():
    run()
    assert f"solving again {COUNT} buildings" in run("--resume", data="other").stderr
    assert export() == fresh("other") != fresh()


def test_the_same_relative_name_from_another_folder_is_another_location():
    run()
    os.renames("other", "elsewhere/plans")
    run("--resume", out="../out.h5", cwd="elsewhere")
    assert export() == fresh("elsewhere/plans") != fresh()


def test_other_plans_that_take_the_folders_name_are_solved():
    run()
    os.rename("plans", "old")
    os.rename("other", "plans")
    run("--resume")
    assert export() == fresh() != fresh("old")


def test_copied_plans_keep_their_rows_and_the_next_resume_does_not_read_them():
    run()
    shutil.copytree("plans", "copy", copy_function=shutil.copy)
    assert "solving again" not in run("--resume", data="copy").stderr
    assert runs_of_rows() == [0] * COUNT

    with h5py.File("out.h5", "r+") as file:  # reading a plan would now show that it differs
        file["buildings/plan_hash"][0] ^= np.uint64(1)
    assert "solving again" not in run("--resume", data="./copy/").stderr
    assert "solving again 1 building" in run("--resume").stderr


def test_plans_that_are_overwritten_with_their_old_sizes_and_times_are_solved():
    run()
    for path in Path("other").glob("*.npy"):
        shutil.copy2(path, "plans")
    run("--resume")
    assert export() == fresh("other")


def test_links_that_lead_to_other_plans_now_are_solved():
    os.mkdir("links")
    os.symlink("plans", "current")
    for name in os.listdir("plans"):
        os.symlink(f"../current/{name}", f"links/{name}")
    run(data="links")
    os.remove("current")
    os.symlink("other", "current")
    run("--resume", data="links")
    assert export() == fresh("other")


def test_a_run_goes_from_a_folder_to_its_pack_and_back_but_not_to_another_pack():
    heatfarm("pack", "plans", "-o", "plans.h5")
    heatfarm("pack", "other", "-o", "other.h5")
    run("--first", 5)
    run("--resume", data="plans.h5")
    run("--resume")
    assert runs_of_rows() == [0] * 5 + [1] * (COUNT - 5)
    run("--resume", data="other.h5")
    assert export() == fresh("other")


def test_plans_that_cannot_be_read_keep_their_rows_until_they_are_known_to_differ():
    run()
    for path in Path("other").glob("*.npy"):
        path.write_text(LFS_POINTER)
    for _ in range(2):
        warning = run("--resume", data="other").stderr
        assert f"warning: keeping {COUNT} solved buildings" in warning and "LFS" in warning
        assert export() == fresh()
    archive(other_plans("other", COUNT))
    run("--resume", data="other")
    assert export() == fresh("other")


@pytest.mark.parametrize("part", ["domain", "interior"])
def test_a_pipe_in_a_solved_plans_place_is_not_waited_for(plans, part):
    run()
    (plans / f"b7_{part}.npy").unlink()
    os.mkfifo(plans / f"b7_{part}.npy")
    assert "warning: keeping 1 solved building" in run("--resume").stderr
    assert runs_of_rows() == [0] * COUNT


def saved_fields():
    return [Path(f"fields/b{k}_field.npy").read_bytes() for k in range(COUNT)]


def numpys_fields(warm_wall=25):
    fields = []
    for domain, interior in map(oracle.small_plan, range(COUNT)):
        saved = io.BytesIO()
        np.save(saved, oracle.solve(np.where(domain == 25, warm_wall, domain), interior)[0].copy())
        fields.append(saved.getvalue())
    return fields


def test_a_field_is_numpys_file_and_its_row_has_its_checksum():
    assert "warning" not in run("--save-fields", "fields").stderr
    assert saved_fields() == numpys_fields()
    checksums = [len(saved) << 32 | zlib.crc32(saved) for saved in saved_fields()]
    assert read_group("out.h5")["field_checksum"].tolist() == checksums
    assert "warning" not in run("--resume", "--save-fields", "fields").stderr
    assert runs_of_rows() == [0] * COUNT


def test_an_earlier_runs_fields_do_not_pass_for_this_ones():
    run("--save-fields", "fields")
    run("--overwrite", "--warm-wall", 40)
    run("--resume", "--warm-wall", 40, "--save-fields", "fields")
    assert saved_fields() == numpys_fields(40)


def test_an_empty_file_a_pipe_and_another_buildings_field_do_not_pass():
    run("--save-fields", "fields")
    Path("fields/b0_field.npy").write_bytes(b"")
    Path("fields/b1_field.npy").unlink()
    os.mkfifo("fields/b1_field.npy")
    shutil.copy("fields/b3_field.npy", "fields/b2_field.npy")
    assert "warning: replacing 3 fields" in run("--resume", "--save-fields", "fields").stderr
    assert saved_fields() == numpys_fields() and runs_of_rows() == [1] * 3 + [0] * (COUNT - 3)


def test_another_runs_fields_are_replaced_only_with_a_warning_and_another_shards_not_at_all():
    run("--save-fields", "fields", "--shard", "1/2", out="first.h5")
    assert "warning" not in run("--save-fields", "fields", "--shard", "2/2", out="second.h5").stderr
    heatfarm("merge", "-o", "all.h5", "first.h5", "second.h5")
    assert "warning" not in run("--resume", "--save-fields", "fields", out="all.h5").stderr
    assert (
        f"warning: replacing {COUNT} fields in fields"
        in run("--save-fields", "fields", "--warm-wall", 40).stderr
    )


def test_a_row_outlives_the_loss_of_both_its_field_and_its_plan(plans):
    run("--save-fields", "fields")
    table = export()
    Path("fields/b4_field.npy").unlink()
    (plans / "b4_domain.npy").write_text(LFS_POINTER)
    assert "b4 keeps its row, but has no saved field" in run("--resume", "--save-fields", "fields").stderr
    assert export() == table


def check_refused_until_one_is_removed():
    Path("out.h5.lock").unlink(missing_ok=True)
    before = files()
    readers = [["export"], ["status"], ["summary"], ["report"], ["merge", "-o", "all.h5"]]
    for words in [*readers, ["run", "plans", "--resume", "-o"], ["merge", "fresh.h5", "-o"]]:
        complaint = heatfarm(*words, "out.h5", code=1).stderr
        assert "do not belong together" in complaint and "remove out.h5.journal" in complaint
    assert files() == before


@pytest.mark.parametrize("mode", ["--resume", "--overwrite"])
@pytest.mark.parametrize("earlier", [False, True], ids=["alone", "over a file"])
def test_a_result_that_is_moved_beside_a_journal_is_neither_hidden_nor_replaced(mode, earlier):
    table = fresh("other")
    if earlier:
        run("--first", 2)
    killed_run("b4", 4, mode)
    shutil.copy("fresh.h5", "out.h5")
    check_refused_until_one_is_removed()
    os.rename("out.h5.journal", "aside")
    assert export() == table
    os.rename("aside", "out.h5.journal")
    os.remove("out.h5")
    run("--resume")
    assert export() == fresh() and runs_of_rows().count(max(runs_of_rows())) == COUNT - 4


def test_a_journal_that_is_moved_beside_a_result_does_not_hide_it():
    fresh()
    run(data="other")
    killed_run("b4", 4, out="killed.h5")
    os.rename("killed.h5.journal", "out.h5.journal")
    check_refused_until_one_is_removed()
    run("--overwrite")
    assert export() == fresh()


@pytest.mark.parametrize("mode", ["--resume", "--overwrite"])
def test_a_file_and_its_journal_can_be_copied_together(mode):
    run("--first", 2)
    killed_run("b4", 4, mode)
    shutil.copy("out.h5", "copy.h5")
    shutil.copy("out.h5.journal", "copy.h5.journal")
    assert heatfarm_json("status", "copy.h5")["done"] == 4


def test_an_old_copy_of_its_own_journal_does_not_hide_a_files_rows():
    with held_run("b4", 4) as process:
        shutil.copy("out.h5.journal", "backup")
        Path("plans/b4_domain.npy").write_bytes(Path("plans/b4_domain.aside").read_bytes())
        finish(process)
    os.rename("backup", "out.h5.journal")
    assert export() == fresh()


def test_a_file_that_comes_during_the_run_is_not_replaced():
    with held_run("b4", 4) as process:
        Path("out.h5").write_text("notes")
        Path("plans/b4_domain.npy").write_bytes(Path("plans/b4_domain.aside").read_bytes())
        assert "another file has been put at out.h5" in finish(process, 1).stderr
    assert Path("out.h5").read_text() == "notes"
    os.remove("out.h5")
    assert export() == fresh()


def test_a_kill_while_merging_over_a_journal_never_gives_the_journals_rows_for_the_merge():
    table = fresh("other")
    killed_run("b4", 4)
    journal, seen = Path("out.h5.journal").read_bytes(), set()
    for step in itertools.count(1):
        Path("out.h5.journal").write_bytes(journal)
        Path("out.h5").unlink(missing_ok=True)
        done = heatfarm(
            "merge", "-o", "out.h5", "fresh.h5", "--overwrite", env=faults(kill_at=step), code=None
        )
        read = heatfarm("export", "out.h5", code=None)
        assert not Path("out.h5").exists() or read.returncode == 1 or read.stdout == table
        seen.add(read.returncode)
        if done.returncode != -signal.SIGKILL:
            break
    assert seen == {0, 1, 4}
