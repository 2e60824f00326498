"""Photos with the EXIF that phones and cameras write."""

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from PIL.TiffImagePlugin import IFDRational


def fix(latitude, longitude):
    def sexagesimal(degrees):
        minutes, seconds = divmod(abs(degrees) * 3600, 60)
        return *divmod(int(minutes), 60), IFDRational(round(seconds * 10**4), 10**4)

    return {
        "GPSLatitudeRef": "S" if latitude < 0 else "N",
        "GPSLatitude": sexagesimal(latitude),
        "GPSLongitudeRef": "W" if longitude < 0 else "E",
        "GPSLongitude": sexagesimal(longitude),
    }


def write_tagged(path, pixels, **tags):
    """By their EXIF names; None leaves one out."""
    exif = Image.Exif()
    tags = {name: value for name, value in tags.items() if value is not None}
    exif[Base.Orientation] = tags.pop("Orientation", 1)
    exif[IFD.GPSInfo] = {GPS[name]: value for name, value in tags.items() if name[:3] == "GPS"}
    exif[IFD.Exif] = {Base[name]: value for name, value in tags.items() if name[:3] != "GPS"}
    Image.fromarray(pixels[..., ::-1]).save(path, exif=exif.tobytes(), quality=95)
    return path
