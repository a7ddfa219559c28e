"""The one rule for replacing, apart from any command."""

import os
import shutil
from pathlib import Path

import pytest
from helpers import FIXTURES

from style.errors import StyleError
from style.system.folders import data_folder
from style.system.replacing import is_ours, replacing

OUT = Path("here/a.bin")


def write(content, *arguments, path=OUT, meanwhile=None, **options):
    with replacing(path, *arguments, **options) as temp_path:
        temp_path.write_bytes(content)
        if meanwhile:
            path.write_bytes(meanwhile)


def contents():
    return {path.name: path.read_bytes() for path in OUT.parent.iterdir()}


def test_our_own_file_is_replaced_wherever_it_was_moved():
    write(b"1", path=Path("first.bin"))
    OUT.parent.mkdir()
    shutil.copy("first.bin", OUT)
    write(b"2")
    assert contents() == {"a.bin": b"2"}


def test_an_edit_is_kept_even_if_size_and_date_stay():
    write(b"11")
    before = OUT.stat()
    OUT.write_bytes(b"12")
    os.utime(OUT, ns=(before.st_atime_ns, before.st_mtime_ns))
    for keep_earlier in (False, True):
        with pytest.raises(StyleError, match="made or edited elsewhere"), replacing(OUT, keep_earlier=keep_earlier):
            pytest.fail("the work began")
    assert contents() == {"a.bin": b"12"}
    write(b"3", True)
    assert contents() == {"a.bin": b"3"}


def test_a_file_that_arrives_during_the_work_is_kept():
    with pytest.raises(StyleError, match="made or edited elsewhere"):
        write(b"1", meanwhile=b"saved")
    assert contents() == {"a.bin": b"saved"}


def test_an_empty_file_counts_as_absent():
    OUT.parent.mkdir()
    OUT.touch()
    write(b"1", keep_earlier=True)
    assert contents() == {"a.bin": b"1"}


@pytest.mark.parametrize("given", ["here/a.bin", "here/../here/a.bin", "here"])
def test_an_input_is_never_replaced(given):
    write(b"1")
    with pytest.raises(StyleError, match="never overwritten"):
        write(b"2", True, [None, b"bytes", Path(given)])
    assert contents() == {"a.bin": b"1"}


def test_under_a_default_name_each_earlier_result_is_kept_once():
    said = []
    for content in (b"1", b"2", b"2", b"3"):
        write(content, keep_earlier=True, tell=said.append)
    assert contents() == {"a.bin": b"3", "a.replaced-1.bin": b"1", "a.replaced-2.bin": b"2"}
    assert ["a.replaced-1.bin" in said[0], "a.replaced-2.bin" in said[1], len(said)] == [True, True, 2]


def test_an_earlier_versions_output_is_neither_refused_nor_lost():
    OUT.parent.mkdir()
    old = Path(shutil.copy(FIXTURES / "settings-1.png", OUT)).read_bytes()
    write(b"1")
    assert contents() == {"a.bin": b"1", "a.replaced-1.bin": old}


def test_a_data_folder_that_cannot_be_written_stops_no_work(monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("CHAINER_STYLE_HOME", "file/data")
    write(b"1")
    assert contents() == {"a.bin": b"1"}


def test_the_data_folder_may_begin_with_a_tilde(monkeypatch):
    monkeypatch.setenv("CHAINER_STYLE_HOME", "~/data")
    assert data_folder() == Path.home() / "data"


def test_the_list_of_format_1_is_understood():
    data_folder().mkdir()
    (data_folder() / "written-1.txt").write_bytes(b"\n12 0000\n9 cbf43926")  # the first line is cut off
    Path("a").write_bytes(b"123456789")
    assert is_ours(Path("a"))
