"""What may leave with a picture or a clip. Whatever is on no list here is dropped.

Each kind of block has three lists: what is kept by default, what `metadata="all"` adds, and the position, which only
`keep_gps` adds. In the names of XMP, a star stands for any text.
"""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from PIL.ExifTags import IFD, Base

from style.options import OutputOptions


@dataclass(frozen=True)
class Lists:
    default: str
    all: str
    position: str
    never: str = ""  # exceptions to a star

    def allows(self, name: str, output: OutputOptions) -> bool:
        if self.is_position(name):
            return output.keep_gps
        listed = {"none": "", "default": self.default, "all": f"{self.default} {self.all}"}[output.metadata]
        return _matches(name, listed) and not _matches(name, self.never)

    def is_position(self, name: str) -> bool:
        return _matches(name, self.position)


def _matches(name: str, patterns: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns.split())


def exif_name(tag: int, directory: int | None) -> str:
    """A tag's name on the `EXIF` lists: Pillow's, after that of its directory unless it is in the first."""
    name = Base(tag).name if tag in Base._value2member_map_ else str(tag)
    return f"{IFD(directory).name}:{name}" if directory else name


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
        Exif:GPSInfo Exif:XMLPacket Exif:59932""",
)
# These hold the fields within a property too. IPTC's older block keeps each field whose twin in XMP is kept.
XMP = Lists(
    default="""dc:creator dc:rights dc:title dc:description dc:subject lr:hierarchicalSubject photoshop:Headline
        photoshop:Credit photoshop:Source xmpRights:* cc:* plus:DataMining plus:Licensor plus:LicensorName
        plus:LicensorURL plus:LicensorEmail plus:CopyrightOwner plus:CopyrightOwnerName plus:ImageCreator
        plus:ImageCreatorName Iptc4xmpCore:CreatorContactInfo Iptc4xmpCore:CiUrlWork Iptc4xmpCore:CiEmailWork
        Iptc4xmpCore:*Accessibility xmp:Rating xmp:Label MicrosoftPhoto:Rating xmp:CreateDate exif:DateTimeOriginal
        photoshop:DateCreated GPano:*""",
    all="""dc:contributor dc:publisher photoshop:AuthorsPosition photoshop:CaptionWriter photoshop:Instructions
        photoshop:TransmissionReference plus:* Iptc4xmpCore:Ci* Iptc4xmpExt:PersonInImage Iptc4xmpExt:Event""",
    position="""exif:GPS* photoshop:City photoshop:State photoshop:Country Iptc4xmpCore:Location
        Iptc4xmpCore:CountryCode Iptc4xmpExt:Location*""",
)
# FFmpeg's names, in lower case.
CLIP = Lists(
    default="""artist author director copyright license terms_of_use credits url email title description synopsis
        summary keywords rating date date_recorded creation_time make model lens_model""",
    all="*",
    position="""*location* *gps* *xyz* *latitude* *longitude* *altitude* *coordinate* *position* *6709* *geo* *place*
        lat lon lng long alt *_lat *_lon *_lng *_long *_alt *city *country""",
    never="duration encoder timecode major_brand minor_version compatible_brands xmp",
)
