"""The fields and obstacles in an ISOXML task file (ISO 11783-10, versions 3 and 4).

Terminals bend the schema, and `isoxml` reads no polygon with several outer rings, so this takes
only the shapes from the XML.
"""

from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import shapely

_ROOT = "ISO11783_TaskData"
_BOUNDARY_POLYGON = "1"
# Treatment zone, main field and headland: parts of a field, and no reason to leave it dry.
_PART_POLYGONS = ("2", "9", "10")
_INNER_RING, _OBSTACLE_LINE, _OBSTACLE_POINT = "2", "9", "5"


class Purpose(IntEnum):
    """What a file says that a shape is."""

    OUTLINE = 0
    OBSTACLE = 1
    PART = 2


def is_task_file(path: Path) -> bool:
    if path.suffix.lower() != ".xml":
        return False
    with path.open("rb") as file:
        return _ROOT.encode() in file.read(4096)


def read_task_fields(path: Path) -> Iterator[tuple[str, Purpose, shapely.Geometry]]:
    """Each shape in longitude and latitude, after the name of the field or task that it is in."""
    for owner in _owners(path):
        name = owner.get("C" if owner.tag == "PFD" else "B") or owner.get("A", "")
        outlines = []
        for polygon in owner.iter("PLN"):
            shapes = list(_polygons(polygon))
            if owner.tag != "PFD" or polygon.get("A") in _PART_POLYGONS:
                yield name, Purpose.PART, shapely.GeometryCollection(shapes)
            elif polygon.get("A") == _BOUNDARY_POLYGON:
                outlines += shapes
            else:
                yield name, Purpose.OBSTACLE, shapely.GeometryCollection(shapes)
            # A hole may also be written as a polygon of its own.
            for hole in polygon.iterfind(f"LSG[@A='{_INNER_RING}']") if not shapes else ():
                yield name, Purpose.OBSTACLE, shapely.Polygon(_points(hole))
        if outlines:
            yield name, Purpose.OUTLINE, shapely.GeometryCollection(outlines)
        for line in owner.iterfind(f"LSG[@A='{_OBSTACLE_LINE}']"):
            yield name, Purpose.OBSTACLE, shapely.LineString(_points(line))
        for point in owner.iterfind(f"PNT[@A='{_OBSTACLE_POINT}']"):
            yield name, Purpose.OBSTACLE, shapely.Point(_position(point))


def _owners(path: Path) -> Iterator[Element]:
    roots = [ElementTree.parse(path).getroot()]
    beside = {file.name.upper(): file for file in path.parent.iterdir()}
    for reference in roots[0].iterfind("XFR"):
        if (name := f"{reference.get('A')}.XML".upper()).startswith(("PFD", "TSK")):
            if name not in beside:
                raise ValueError(f"it needs {name} beside it")
            roots.append(ElementTree.parse(beside[name]).getroot())
    return (owner for root in roots for owner in root if owner.tag in ("PFD", "TSK"))


def _polygons(polygon: Element) -> Iterator[shapely.Polygon]:
    if not (rings := polygon.findall("LSG")):
        raise ValueError("a polygon has no outline")
    holes = [shapely.Polygon(_points(ring)) for ring in rings if ring.get("A") == _INNER_RING]
    for outer in (shapely.Polygon(_points(ring)) for ring in rings if ring.get("A") != _INNER_RING):
        its_holes = [hole.exterior for hole in holes if hole.envelope.intersects(outer.envelope)]
        yield shapely.Polygon(outer.exterior, its_holes)


def _points(line: Element) -> list[tuple[float, float]]:
    if len(points := [_position(point) for point in line.iterfind("PNT")]) < 2:
        raise ValueError("a line has no points in the XML itself; export it without binary points")
    return points


def _position(point: Element) -> tuple[float, float]:
    if "C" not in point.attrib or "D" not in point.attrib:
        raise ValueError("a point has no position; export the task without binary points")
    return float(point.attrib["D"]), float(point.attrib["C"])
