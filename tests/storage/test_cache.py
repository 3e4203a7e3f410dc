import pytest
from platformdirs import macos, unix, windows

from textverdict.cache import cache_folder


def test_the_variable_names_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTVERDICT_CACHE", str(tmp_path / "new"))
    assert cache_folder("parses") == tmp_path / "new" / "parses"
    assert list((tmp_path / "new" / "parses").iterdir()) == []


@pytest.mark.parametrize(
    ("platform", "below"),
    [(unix.Unix, ".cache"), (macos.MacOS, "Library/Caches"), (windows.Windows, "AppData/Local")],
)
def test_the_default_is_the_user_cache_of_the_platform(tmp_path, monkeypatch, platform, below):
    with monkeypatch.context() as patch:
        for name in ("TEXTVERDICT_CACHE", "XDG_CACHE_HOME"):
            patch.delenv(name, raising=False)
        patch.setenv("HOME", str(tmp_path))
        patch.setattr(windows, "get_win_folder", {"CSIDL_LOCAL_APPDATA": str(tmp_path / "AppData/Local")}.get)
        patch.setattr("platformdirs.PlatformDirs", platform)
        folder = cache_folder("parses")
    assert folder == tmp_path / below / "textverdict" / "parses"


def test_one_temporary_folder_stands_in_for_an_unwritable_cache(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TEXTVERDICT_CACHE", str(tmp_path / "file"))
    (cache_folder("kept") / "entry").write_text("still here")
    assert (cache_folder("kept") / "entry").read_text() == "still here"
