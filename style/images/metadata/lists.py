"""What may leave with a picture or a clip. Whatever is on no list here is dropped."""

import fnmatch
import re

from style.options import OutputOptions

_COORDINATES = re.compile(
    r"""(?i:latitude|longt?itude|\b(lat|lon|lng|gps|geo|home))\W{1,5}[NSEW]?\W{0,3}\d+[.,]\d{3}  # after a label
    | (?<![\d.])\d{1,4}[.,]\d{4,}\D{1,24}\d{1,5}[.,]\d{4}  # a pair of long decimals
    | \b[NS]\s?\d[\d\s]{0,6}[.,]\d+(.?°)?\W{1,3}[EW]\s?\d  # after the points of the compass
    | \d[.,]\d+(.?°)?\s?[NS]\W{1,3}\d[\d\s.,]{3,12}(.?°\s?)?[EW]\b  # and before them
    | \d(.?°|\s?deg)\s?\d.{1,16}[NS]\b | \b[NS]\s?\d+.?°\s?\d  # degrees and minutes
    | \d,[NS],\d  # a receiver's own sentence (NMEA)""",
    re.VERBOSE,
)
_NO_TEXT = re.compile("^(ASCII|UNICODE)\0|\0")  # the start of an EXIF comment, and half the bytes of UTF-16


class Lists:
    """The names in one kind of block, between spaces. A star stands for any text.

    `all` adds to `default`. A `position` is kept only with `keep_gps`. `never` holds the exceptions to a star.
    """

    def __init__(self, default: str, all: str, position: str, never: str = "") -> None:
        self.by_option = {"none": _pattern(""), "default": _pattern(default), "all": _pattern(f"{default} {all}")}
        self.position, self.never = _pattern(position), _pattern(never)


def _pattern(names: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, names.split())) or "(?!)")


class TagFilter:
    """Applies the lists for one output."""

    def __init__(self, output: OutputOptions) -> None:
        self.level, self.keep_gps = output.metadata, output.keep_gps
        self.dropped_text = False  # whether a listed field was dropped for the coordinates in it

    def allows(self, lists: Lists, name: str, value: object = None) -> bool:
        if lists.position.match(name):
            return self.keep_gps
        if not lists.by_option[self.level].match(name) or lists.never.match(name):
            return False
        if self.keep_gps or not has_coordinates(value):
            return True
        self.dropped_text = True
        return False


def has_coordinates(value: object) -> bool:
    """Whether this is text with a position, as drones, dashcams and apps write into captions and subtitles."""
    # Bytes do not name their encoding. Latin-1 finds the degree sign of Windows' encodings.
    texts = [value.decode(errors="ignore"), value.decode("latin-1")] if isinstance(value, bytes) else [value]
    return any(isinstance(text, str) and _COORDINATES.search(_NO_TEXT.sub("", text)) for text in texts)


# Pillow's names, each after that of its directory unless it is in the first.
EXIF = Lists(
    default="""Artist Copyright ImageDescription Rating RatingPercent XPTitle XPAuthor XPKeywords XPSubject Make Model
        Exif:DateTime* Exif:OffsetTimeOriginal Exif:OffsetTimeDigitized Exif:SubsecTimeOriginal Exif:SubsecTimeDigitized
        Exif:LensMake Exif:LensModel Exif:LensSpecification Exif:FocalLength Exif:FocalLengthIn35mmFilm
        Exif:ExposureTime Exif:ExposureProgram Exif:ExposureBiasValue Exif:ExposureMode Exif:ShutterSpeedValue
        Exif:FNumber Exif:ApertureValue Exif:ISOSpeedRatings Exif:ISOSpeed Exif:SensitivityType Exif:MeteringMode
        Exif:RecommendedExposureIndex Exif:Flash Exif:WhiteBalance Exif:ExifVersion""",
    all="DateTime XPComment Exif:*",
    position="GPSInfo:*",
    # These describe the old pixels, or point into the old file. Maker notes also hide previews and positions.
    never="""Exif:MakerNote Exif:ExifImageWidth Exif:ExifImageHeight Exif:Gamma Exif:ExifInteroperabilityOffset
        Exif:GPSInfo Exif:XMLPacket""",
)
# Both properties and the fields within them. IPTC's older block keeps each field whose twin here is kept.
XMP = Lists(
    default="""dc:creator dc:rights dc:title dc:description dc:subject lr:hierarchicalSubject photoshop:Headline
        photoshop:Credit photoshop:Source xmpRights:* cc:* plus:DataMining plus:Licensor plus:LicensorName
        plus:LicensorURL plus:LicensorEmail plus:CopyrightOwner plus:CopyrightOwnerName plus:ImageCreator
        plus:ImageCreatorName Iptc4xmpCore:CreatorContactInfo Iptc4xmpCore:CiUrlWork Iptc4xmpCore:CiEmailWork
        Iptc4xmpCore:*Accessibility xmp:Rating xmp:Label MicrosoftPhoto:Rating xmp:CreateDate exif:DateTimeOriginal
        photoshop:DateCreated tiff:Make tiff:Model exifEX:LensModel aux:Lens exif:ExposureTime exif:FNumber
        exif:FocalLength exif:ISOSpeedRatings GPano:*""",
    all="""dc:contributor dc:publisher photoshop:AuthorsPosition photoshop:CaptionWriter photoshop:Instructions
        photoshop:TransmissionReference plus:* Iptc4xmpCore:Ci* Iptc4xmpExt:PersonInImage Iptc4xmpExt:Event""",
    position="""exif:GPS* photoshop:City photoshop:State photoshop:Country Iptc4xmpCore:Location
        Iptc4xmpCore:CountryCode Iptc4xmpExt:Location*""",
)
# FFmpeg's names for the tags of a clip, and of its tracks and chapters, in lower case.
_PLACES = """*location* *gps* *xyz* *latitude* *longitude* *longtitude* *altitude* *coordinate* *position* *6709* geo*
    *geotag* *place lat lon lng long alt *[._]lat *[._]lon *[._]lng *[._]long *[._]alt city *[._]city *country"""
CLIP = Lists(
    default="""artist copyright license terms_of_use credits url email title description synopsis summary keywords
        rating date date_recorded creation_time make model lens_model""",
    all="*",
    position=_PLACES,
    never="duration encoder timecode major_brand minor_version compatible_brands xmp",
)
TRACK = Lists(default="title", all="handler_name", position=_PLACES)
CHAPTER = Lists(default="title", all="*", position=_PLACES)
