"""What the page calls each option, for the library's messages."""

_LABELS = {
    "clips": "“Paint the clips in it too”",
    "device": "the GPU",
    "end": "“To”",
    "fit": "the size",
    "model": "the style",
    "output": "the destination",
    "seed": "Shuffle",
    "start": "“From”",
    "stroke": "stroke size",
    "style_image": "your painting",
    "style_size": "pattern size",
}


def label(option: str) -> str:
    return _LABELS.get(option, option.replace("_", " "))
