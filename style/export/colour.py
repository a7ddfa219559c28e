"""The tone curve before a network and the colour table after it, as ONNX operators."""

import numpy as np

from style.export.graph import Value
from style.pipeline import light


def even_out(photo: Value, photo_light: float) -> Value:
    """As `light.even_out`."""
    brightness, contrast, colour = _measure(photo)
    even, evening = light.EVEN, 1.0 - photo_light
    most = light.MOST_GAIN**evening
    mean = brightness.op("Clip", 1.0, 254.0)
    brighter = mean * ((float(even.brightness) / mean) ** evening).op("Min", most)
    darker = mean + (float(even.brightness) - mean) * evening**2
    wanted = (mean < float(even.brightness)).op("Where", brighter, darker)
    lower_slope, upper_slope = wanted / mean, (255.0 - wanted) / (255.0 - mean)
    slope = (float(even.contrast) / (contrast + 1.0)).op("Min", most).op("Max", lower_slope).op("Max", upper_slope)
    least = lower_slope.op("Max", 1.0) / slope
    saturation = (float(even.colour) / (slope * colour + 1.0)).op("Max", least)
    luma = photo.weigh_channels(light.LUMA)
    levels = luma + (photo - luma) * saturation.op("Min", light.MOST_SATURATION**evening)
    levels = levels.round().op("Clip", 0.0, 255.0)
    below = wanted * (levels / mean).op("Min", 1.0) ** (slope / lower_slope)
    above = (255.0 - wanted) * ((255.0 - levels) / (255.0 - mean)).op("Min", 1.0) ** (slope / upper_slope)
    return (levels < mean).op("Where", below, 255.0 - above).round()


def _measure(photo: Value) -> tuple[Value, Value, Value]:
    """As `light.measure`, in the pixels that Pillow's nearest neighbour takes."""
    sample, centres = photo, 2 * np.arange(light.SAMPLES) + 1
    for axis in (2, 3):
        sample = sample.op("Gather", photo.length(axis) * centres / (2 * light.SAMPLES), axis=axis)
    luma = sample.weigh_channels(light.LUMA)
    brightness = luma.op("ReduceMean")
    contrast, colour = ((each * each).op("ReduceMean").op("Sqrt") for each in (luma - brightness, sample - luma))
    return brightness, contrast, colour


def look_up(picture: Value, palette: np.ndarray) -> Value:
    """Each pixel's colour in a table of (red, green, blue, 3), read trilinearly."""
    side = len(palette)
    table = palette.reshape(1, -1, 3).transpose(0, 2, 1).astype(np.float32, order="C")
    place = picture * ((side - 1) / 255)
    corner = place.op("Floor").op("Min", side - 2.0)
    fractions, strides = place - corner, (side * side, side, 1)
    index = corner.weigh_channels(np.array(strides, float)).op("Squeeze", [0, 1]).to_indices()

    def interpolate(channel: int, offset: int) -> Value:
        if channel == 3:
            return picture.graph.op("Gather", table, index + offset, axis=2)
        low, high = interpolate(channel + 1, offset), interpolate(channel + 1, offset + strides[channel])
        return low + (high - low) * fractions.channels(channel, channel + 1)

    return interpolate(0, 0).round()
