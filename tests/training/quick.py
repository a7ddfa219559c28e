"""Takes out of a tiny run what costs more than its steps, and what most tests do not look at."""

from pathlib import Path

from helpers import narrow_weights

from style.training import monitor, run
from style.weights import pretrained

# The same for a process of its own, as the `before` of `helpers.start`.
IN_A_PROCESS = f"""
sys.path.append({str(Path(__file__).parents[1])!r})
from training import quick
for changes in quick.CHANGES.values():
    for change in changes: setattr(*change)
"""

CHANGES = {
    "monitor": [(monitor, "write_plot", lambda *_: None), (monitor, "PREVIEW_SIDE", 48)],
    "preview": [(monitor, "write_preview", lambda *_: None)],
    "vgg": [(pretrained, "vgg_from_file", lambda _: narrow_weights("vgg16"))],
    "threads": [(run, "usable_cores", lambda: 1)],
}
