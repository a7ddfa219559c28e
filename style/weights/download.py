"""Gets the bytes that we use of a pinned file on the Hugging Face hub, or of a copy that the user has brought."""

import contextlib
import hashlib
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from style.errors import Cancelled, StyleError, reason, shown
from style.progress import Reporter
from style.system.files import WriteError, file_lock
from style.system.folders import cache_folder

_MB = 10**6
_BLOCK = 2**18
_LEAST_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class HubFile:
    """The parts of a file that are read."""

    name: str  # of the repository
    revision: str
    local_name: str  # of a whole copy in the cache folder
    spans: tuple[tuple[int, int], ...]  # each part's first byte and the one after its last, in order
    sha256: str  # of the parts, joined
    file: str = "model.safetensors"  # its name on the hub

    @property
    def size(self) -> int:
        return sum(end - start for start, end in self.spans)

    @property
    def copy(self) -> Path:
        return cache_folder() / self.local_name

    @property
    def by_hand(self) -> str:
        """How to do without the download."""
        address = f"https://huggingface.co/{self.name}/resolve/{self.revision}/{self.file}"
        return f"download {address} on any computer and save it as {self.copy}"


@contextlib.contextmanager
def cache_lock(source: HubFile) -> Iterator[None]:
    """Waits for any other run that fetches `source`, and reports a cache that cannot be written."""
    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with file_lock(source.copy.with_suffix(".lock"), folder, wait=True):
            yield
    except (OSError, WriteError) as error:
        raise StyleError(
            f"cannot keep {source.name} in {shown(folder)}: {reason(error.__cause__ or error)}.",
            fix=f"Set CHAINER_STYLE_CACHE to a folder that you can write, with {2 * source.size // _MB + 1} MB free.",
            kind="cache_folder",
        ) from error


def read_copy(source: HubFile) -> bytes | None:
    """The checked parts of the whole copy in the cache folder, or None if there is none."""
    parts, fix = [], f"Delete it, or {source.by_hand}."
    if not os.path.exists(source.copy):
        return None
    try:
        with open(source.copy, "rb") as file:
            for start, end in source.spans:
                file.seek(start)
                parts.append(file.read(end - start))
    except OSError as error:
        raise StyleError(f"cannot read {shown(source.copy)}: {reason(error)}.", fix=fix) from error
    if hashlib.sha256(data := b"".join(parts)).hexdigest() != source.sha256:
        raise StyleError(f"{shown(source.copy)} is cut off, or is not the file of {source.name}.", fix=fix)
    return data


def download(source: HubFile, reporter: Reporter) -> bytes:
    """The checked parts, from the hub. It carries on from a stopped call. Call it within `cache_lock`."""
    partial = cache_folder() / f"{source.copy.stem}-{source.sha256[:8]}.download"
    partial.touch()
    reporter.info(f"Downloading {source.name} from the Hugging Face hub, once ({source.size / _MB:.1f} MB).")
    try:
        while missing := _after(source.spans, partial.stat().st_size):
            _fetch(source, missing, partial, reporter)
    except (Cancelled, WriteError):
        raise
    except Exception as error:  # the client raises several libraries' errors
        cause, fix = _explain(error)
        raise StyleError(f"cannot download {source.name}: {cause}.", fix=f"{fix}, or {source.by_hand}.") from error
    data = partial.read_bytes()
    partial.unlink()
    if hashlib.sha256(data).hexdigest() != source.sha256:
        raise StyleError(
            f"cannot download {source.name}: what arrived is another file, and was deleted.",
            fix=f"Try again. If this stays, check any proxy, mirror or sign-in page, or {source.by_hand}.",
        )
    return data


def _after(spans: tuple[tuple[int, int], ...], have: int) -> list[tuple[int, int]]:
    """What is left of `spans` without their first `have` bytes."""
    left = []
    for start, end in spans:
        if have < end - start:
            left.append((start + have, end))
        have = max(0, have - (end - start))
    return left


def _fetch(source: HubFile, missing: list[tuple[int, int]], partial: Path, reporter: Reporter) -> None:
    """Appends the first missing span, or all of them if a proxy ignores the range and sends the whole file."""
    from huggingface_hub import constants, get_session, hf_hub_url
    from huggingface_hub.utils import build_hf_headers, hf_raise_for_status

    first, last = missing[0][0], missing[0][1] - 1
    url = hf_hub_url(source.name, source.file, revision=source.revision)
    headers = {**build_hf_headers(), "Range": f"bytes={first}-{last}", "Accept-Encoding": "identity"}
    timeout = max(_LEAST_TIMEOUT_SECONDS, constants.HF_HUB_DOWNLOAD_TIMEOUT)
    with get_session().stream("GET", url, headers=headers, follow_redirects=True, timeout=timeout) as response:
        hf_raise_for_status(response)
        at = first if response.status_code == 206 else 0
        for block in response.iter_bytes(_BLOCK):
            try:
                with open(partial, "ab") as file:
                    file.writelines(block[max(0, start - at) : max(0, end - at)] for start, end in missing)
                    have = file.tell()
            except OSError as error:
                raise WriteError(partial, error) from error
            at += len(block)
            reporter.advance(math.ceil(have / _MB), math.ceil(source.size / _MB), "MB")
            reporter.check()
            if have == source.size:
                return
    if at <= last:
        partial.write_bytes(b"")  # a whole answer that is too short is some other page
        raise ConnectionError("the answer was too short")


def _explain(error: Exception) -> tuple[str, str]:
    """Why a download failed, and what mends it."""
    from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled

    if isinstance(error, OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE forbids it", "Unset that for this one download"
    if isinstance(error, HfHubHTTPError):
        status = error.response.status_code
        fix = "Check any proxy, mirror and HF_TOKEN" if status in (401, 403, 407) else "Try again later"
        return f"the hub answered {status}", fix
    if isinstance(error, ValueError) and "proxy" in str(error):  # its text holds the proxy's password
        cause = "ALL_PROXY, HTTPS_PROXY or HTTP_PROXY names an unknown kind of proxy"
        return cause, "Begin its address with socks5:// or http://"
    return f"the connection failed ({reason(error)[:120]})", "Check it and any proxy, and try again"
