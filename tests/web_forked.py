"""Does once what each of the studio's processes would begin with. The tests fork those from the importer of this."""

import importlib

import web_job

import style

for name in ("pytest", "av", "cv2", "matplotlib.figure", "style.api.files", "style.training.run"):
    importlib.import_module(name)
web_job.make_models_once(setattr)
for name in ("starry-night", "udnie"):
    style.load(name)
