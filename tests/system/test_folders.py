import pytest

from style.system.folders import cache_folder, data_folder


@pytest.mark.parametrize(("variable", "folder"), [("HOME", data_folder), ("CACHE", cache_folder)])
def test_a_chosen_folder_may_be_relative_or_begin_with_a_tilde(variable, folder, monkeypatch, tmp_path):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "me"))
    for text, meant in (("~/data", tmp_path / "me" / "data"), ("data", tmp_path / "data")):
        monkeypatch.setenv(f"CHAINER_STYLE_{variable}", text)
        assert folder() == meant
    monkeypatch.setenv(f"CHAINER_STYLE_{variable}", "")
    assert folder().name == "chainer-style"
