"""Legacy VTK and VTP, through the VTK that PyVista installs."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from surffeat._extras import require
from surffeat.errors import SurfaceError
from surffeat.io._library import reading
from surffeat.surface.objects import Contents, pyvista_contents
from surffeat.surface.validation import check_size

_LEGACY_COUNTS = re.compile(rb"\n(POINTS|POLYGONS|TRIANGLE_STRIPS|CELLS|LINES|VERTICES) +(\d{1,99}) *(\d{0,99})", re.I)
_XML_COUNTS = re.compile(rb'NumberOf(Points|Polys|Strips|Lines|Verts)="(\d{1,99}) *()"')
_SAYS_ASCII = re.compile(rb"\n\s*ASCII\s", re.I)
_DECLARES_CELLS = re.compile(rb"\nCELLS +\d+ +[1-9]", re.I)
_BEST_COMPRESSION = 10_000  # items per byte
_messages_lock = threading.Lock()


def read(path: Path) -> Contents:
    """Read the polygons and strips of a data set, or its points if it has neither."""
    pyvista = require("pyvista", extra="pyvista", purpose="Reading VTK and VTP")
    from vtkmodules.vtkIOLegacy import vtkDataSetReader
    from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

    is_xml, data = path.suffix.lower() == ".vtp", path.read_bytes()
    _check_counts(data, is_xml)
    reader: Any = vtkXMLPolyDataReader() if is_xml else vtkDataSetReader()
    reader.SetFileName(str(path))
    with reading("VTK"), _messages_as_errors():
        if not is_xml and not data[-1:].isspace() and _SAYS_ASCII.search(data, 0, 1000):
            # If text ends inside a number, VTK leaves the rest of that array uninitialised and says nothing.
            reader.SetBinaryInputString(data + b"\n", len(data) + 1)
            reader.ReadFromInputStringOn()
        reader.Update()
        mesh = pyvista.wrap(reader.GetOutput())
        if not mesh.n_cells and _DECLARES_CELLS.search(data):
            raise SurfaceError("the file is truncated: it has CELLS and no CELL_TYPES")
        return pyvista_contents(mesh)


def _check_counts(data: bytes, is_xml: bool) -> None:
    room = len(data) * (_BEST_COMPRESSION if is_xml and b"compressor=" in data[:1000] else 1)
    for noun, *numbers in (_XML_COUNTS if is_xml else _LEGACY_COUNTS).findall(data):
        count = max(int(number or 0) for number in numbers)
        if count > room:
            raise SurfaceError(f"the file is truncated: it promises {count:,} items under {noun.decode()}")
        check_size(**{"n_vertices" if noun.lower() == b"points" else "n_faces": int(numbers[0])})


@contextmanager
def _messages_as_errors() -> Iterator[None]:
    """VTK only prints its complaints, through two process-wide channels, and returns what it has read so far."""
    from vtkmodules.vtkCommonCore import vtkLogger, vtkOutputWindow, vtkStringOutputWindow

    with _messages_lock:
        window, verbosity = vtkOutputWindow.GetInstance(), vtkLogger.GetCurrentVerbosityCutoff()
        vtkOutputWindow.SetInstance(messages := vtkStringOutputWindow())
        vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)
        try:
            yield
        finally:
            vtkOutputWindow.SetInstance(window)
            vtkLogger.SetStderrVerbosity(verbosity)
            if said := messages.GetOutput():
                text = said.decode(errors="replace") if isinstance(said, bytes) else said
                first = re.sub(r"^.*\n(\w+ \(\w+\): )?", "", text.strip()).partition("\n")[0]
                raise SurfaceError(f"the file is truncated or damaged. VTK says: {first}")
