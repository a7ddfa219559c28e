"""The body of `style.load`."""

import os
from collections.abc import Callable

from PIL import Image

from style import engines
from style.errors import StyleError, reason
from style.images.decode import check_size, normalised
from style.model import catalog
from style.model import file as modelfile
from style.pipeline.stylizer import StyleOptions, Stylizer
from style.system.threads import thread_pool, usable_cores


def painter(source: str | os.PathLike[str] | None, device: int | str) -> Callable[[Image.Image], Image.Image]:
    gpu = -1 if device == "cpu" else device
    if not isinstance(gpu, int):
        raise StyleError(f'there is no device {device!r}. Pass "cpu" or the number of a GPU, such as 0.')
    model = modelfile.read(catalog.find(source or catalog.DEFAULT))
    stylizer = Stylizer(model, engines.create(model, gpu=gpu), StyleOptions())

    def paint(image: Image.Image) -> Image.Image:
        if not isinstance(image, Image.Image) or 0 in image.size:
            raise StyleError("expected a Pillow image of at least 1x1 pixels. Open files with PIL.Image.open.")
        check_size(image.size)
        try:
            photo = normalised(image)
        except (OSError, ValueError) as error:
            raise StyleError(f"the image cannot be decoded ({reason(error)}). Check its file.") from error
        with thread_pool(usable_cores()):
            return stylizer(photo)

    return paint
