"""Every option, declared once with its default, its check and its help. Nothing here imports NumPy."""

from style.options.device import CPU, Device
from style.options.fields import Options, split
from style.options.model import ModelOptions
from style.options.output import OutputOptions
from style.options.picture import StyleOptions

__all__ = ["CPU", "Device", "ModelOptions", "Options", "OutputOptions", "StyleOptions", "split"]
