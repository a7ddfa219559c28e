from hashlib import sha256

from style.model import patterns


def test_the_noises_never_change():
    digests = {kind: sha256(patterns.table(kind).tobytes()).hexdigest()[:16] for kind in ("noise", "swirls")}
    assert digests == {"noise": "46bec2f500bbbd5c", "swirls": "ad51cf508f938baf"}
