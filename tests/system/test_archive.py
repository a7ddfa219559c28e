import io
import json
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, flipped_bits

from style.errors import StyleError
from style.system.archive import DamagedArchive, json_bytes, open_archive, write_archive

PATH = Path("a.npz")
ARRAYS = {"a/W": np.arange(600, dtype=np.float16).reshape(20, 30).T, "count": np.array(3), "none": np.empty((0, 2))}


def read():
    with open_archive(PATH) as archive:
        return archive.header("head", "test", 2), {key: archive[key] for key in archive if key != "head"}


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("encode", [json_bytes, json.dumps])
def test_the_bytes_are_numpys_and_read_back(encode, compress):
    header, expected = {"format": 2, "name": "Café"}, io.BytesIO()
    write_archive(PATH, {**ARRAYS, "head": encode(header)}, compress)
    (np.savez_compressed if compress else np.savez)(expected, **ARRAYS, head=encode(header))
    assert PATH.read_bytes() == expected.getvalue()
    np.testing.assert_equal(read(), (header, ARRAYS))


def test_a_newer_format_is_named():
    write_archive(PATH, {"head": json_bytes({"format": 3})})
    with pytest.raises(StyleError, match=r"a\.npz is in test format 3, newer than this program's 2\. Update"):
        read()


@pytest.mark.parametrize(
    "header", ["[1]", "{}", '{"format": "1"}', "[" * 10**5, '{"format": 1}' + " " * 2**19], ids=len
)
def test_a_header_is_a_short_object_with_a_format(header):
    write_archive(PATH, {"head": header}, compress=True)
    with pytest.raises(DamagedArchive):
        read()


@pytest.mark.parametrize("compress", [False, True])
def test_damage_is_found_or_changes_nothing(compress):
    write_archive(PATH, {**ARRAYS, "head": json_bytes({"format": 1})}, compress)
    refusals = 0
    for damaged in flipped_bits(PATH.read_bytes(), 0, 300):
        PATH.write_bytes(damaged)
        try:
            header, arrays = read()
        except (DamagedArchive, OSError):
            refusals += 1
        else:
            np.testing.assert_equal((header, arrays), ({"format": 1}, {key: ARRAYS[key] for key in arrays}))
    assert refusals > 100


def array_header(length, dtype="u1"):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": dtype, "fortran_order": False, "shape": (length,)})
    return file.getvalue()


READ_UNDER_A_CAP = """
import resource, sys
from pathlib import Path
from style.system.archive import DamagedArchive, open_archive
used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (40 << 20),) * 2)
for name in sys.argv[1:]:
    try:
        with open_archive(Path(name)) as archive:
            dict(archive)
    except DamagedArchive:
        print(name)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_nothing_large_is_inflated_or_allocated():
    megabyte, deflated = 1 << 20, zipfile.ZIP_DEFLATED
    bombs = {  # an entry's first bytes, the megabytes of zeros after them, and its method
        "long-header": (b"\x93NUMPY\x02\x00" + struct.pack("<I", 60 * megabyte), 60, deflated),
        "huge-array": (array_header(130 * megabyte), 130, deflated),
        "claimed-length": (array_header(10**10), 0, deflated),
        "claimed-item": (array_header(1, "S2000000000"), 0, deflated),
        "unbounded-method": (array_header(60 * megabyte), 60, zipfile.ZIP_BZIP2),
    }
    for name, (start, megabytes, method) in bombs.items():
        with zipfile.ZipFile(name, "w", method, compresslevel=1) as file:
            file.writestr("a.npy", start + bytes(megabytes * megabyte))
    command = sys.executable, "-c", f"import sys; sys.path.insert(0, {str(ROOT)!r})\n{READ_UNDER_A_CAP}", *bombs
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.split() == list(bombs)
