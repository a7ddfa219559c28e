"""Downloads one pinned file from the Hugging Face hub, with progress, and carries on after a stop."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from style.errors import Cancelled, StyleError, reason
from style.progress import Reporter
from style.system.files import WriteError

_MB = 10**6


@dataclass(frozen=True)
class HubFile:
    """The model.safetensors of one revision."""

    name: str
    revision: str
    size: int
    sha256: str


def download(source: HubFile, path: Path, reporter: Reporter, other_ways: str = "") -> None:
    """Completes the file at `path`, and checks its SHA-256. `other_ways` ends the advice if the hub fails."""
    from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled

    have = path.stat().st_size if path.exists() else 0
    try:
        if have < source.size:
            _fetch(source, path, have, reporter)
    except (Cancelled, WriteError):
        raise
    except OfflineModeIsEnabled as error:
        fix = f"Unset it for this one download{other_ways}."
        raise StyleError(f"{source.name} must be downloaded, and HF_HUB_OFFLINE forbids that. {fix}") from error
    except HfHubHTTPError as error:
        status = error.response.status_code
        raise StyleError(f"the hub answered {status} for {source.name}. Try again later{other_ways}.") from error
    except Exception as error:  # the client raises several libraries' errors
        fix = f"Check the connection and repeat the command, which carries on{other_ways}."
        raise StyleError(f"cannot download {source.name} ({reason(error)[:120]}). {fix}") from error
    with open(path, "rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if found != source.sha256:
        path.unlink()
        raise StyleError(
            f"the download of {source.name} has the wrong SHA-256, so it was deleted. Repeat the command; "
            f"if this stays, check any proxy or HF_ENDPOINT{other_ways}."
        )


def _fetch(source: HubFile, path: Path, have: int, reporter: Reporter) -> None:
    """Appends the rest of the file. `hf_hub_download` would throw away what a stopped run has fetched."""
    import huggingface_hub as hub
    from huggingface_hub.utils import hf_raise_for_status

    url = hub.hf_hub_url(source.name, "model.safetensors", revision=source.revision)
    headers = {"Range": f"bytes={have}-"} if have else {}
    timeout = max(30, hub.constants.HF_HUB_DOWNLOAD_TIMEOUT)
    with hub.get_session().stream("GET", url, headers=headers, follow_redirects=True, timeout=timeout) as response:
        hf_raise_for_status(response)
        reporter.info(f"Downloading {source.name} from the Hugging Face hub, once ({source.size // _MB} MB).")
        if response.status_code != 206:  # a proxy may ignore the range
            have = 0
            path.unlink(missing_ok=True)
        for block in response.iter_bytes(_MB):
            try:
                with open(path, "ab") as file:
                    have += file.write(block)
            except OSError as error:
                raise WriteError(path, error) from error
            reporter.advance(have // _MB, source.size // _MB, "MB")
            reporter.check()
