"""Legacy VTK and VTP, through the VTK that PyVista installs."""

import re
from pathlib import Path
from typing import Any

from surffeat._extras import require
from surffeat.errors import SurfaceError
from surffeat.io._library import reading
from surffeat.io._text import text_start
from surffeat.surface.objects import Contents, pyvista_contents
from surffeat.surface.validation import check_size

_LEGACY_COUNTS = re.compile(rb"\n(POINTS|POLYGONS|TRIANGLE_STRIPS|CELLS|LINES|VERTICES) +(\d{1,99}) *(\d{0,99})", re.I)
_XML_COUNTS = re.compile(rb'NumberOf(Points|Polys|Strips|Lines|Verts)="(\d{1,99}) *()"')
_SAYS_ASCII = re.compile(rb"\s*ASCII\s", re.I)
_DECLARES_CELLS = re.compile(rb"\nCELLS +\d+ +[1-9]", re.I)
_BEST_COMPRESSION = 10_000  # items per byte
_VERSION_AND_TITLE = re.compile(rb"[^\r\n]*+\r?\n?[^\r\n]*+")  # a legacy file's title may say anything


def read(data: bytes, _folder: Path) -> Contents:
    """Read the polygons and strips of a data set, or its points if it has neither."""
    pyvista = require("pyvista", extra="pyvista", purpose="Reading VTK and VTP")
    from vtkmodules.vtkCommonCore import vtkCharArray
    from vtkmodules.vtkIOLegacy import vtkDataSetReader
    from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

    from surffeat.io._vtk_messages import messages_as_errors

    data = data[text_start(data) :]
    is_xml = re.match(rb"\s*<", data) is not None
    if not is_xml and b"\n" not in data:  # VTK does not take a lone CR for a line end
        data = data.replace(b"\r", b"\n")
    body = memoryview(data)[0 if is_xml else len(_VERSION_AND_TITLE.findall(data[:10_000])[0]) :]
    _check_counts(body, is_xml)
    reader: Any = vtkXMLPolyDataReader() if is_xml else vtkDataSetReader()
    if not is_xml and _SAYS_ASCII.match(body):
        data += b"\n"  # if text ends inside a number, VTK leaves the rest of that array uninitialised and says nothing
    source: Any = vtkCharArray()
    source.SetVoidArray(data, len(data), 1)  # 1: the memory stays ours
    reader.SetInputArray(source)
    reader.ReadFromInputStringOn()
    with reading("VTK"), messages_as_errors():
        reader.Update()
        mesh = pyvista.wrap(reader.GetOutput())
        if not mesh.n_cells and _DECLARES_CELLS.search(body):
            raise SurfaceError("the file is truncated: it has CELLS and no CELL_TYPES")
        return pyvista_contents(mesh)


def _check_counts(data: memoryview, is_xml: bool) -> None:
    room = len(data) * (_BEST_COMPRESSION if is_xml and b"compressor=" in bytes(data[:1000]) else 1)
    for noun, *numbers in (_XML_COUNTS if is_xml else _LEGACY_COUNTS).findall(data):
        count = max(int(number or 0) for number in numbers)
        if count > room:
            raise SurfaceError(f"the file is truncated: it promises {count:,} items under {noun.decode()}")
        check_size(**{"n_vertices" if noun.lower() == b"points" else "n_faces": int(numbers[0])})
