import os

from querykin.core.files import clear_abandoned


def test_a_folder_that_another_run_is_just_making_is_not_taken_for_abandoned(tmp_path):
    (starting := tmp_path / "run-starting").mkdir()
    (stale := tmp_path / "run-stale").mkdir()
    os.utime(stale, (0, 0))
    clear_abandoned(tmp_path, "run-*")
    assert list(tmp_path.iterdir()) == [starting]
