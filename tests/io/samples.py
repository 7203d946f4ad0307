"""One small mesh, written in each format from the format's description."""

import struct

import numpy as np

from surffeat import shapes

# In sixty-fourths, so that float32 and six decimals both hold them exactly.
VERTICES, FACES = shapes.icosphere(0)
VERTICES = np.round(VERTICES * [200, 150, 100] + [7, 3, -5]) / 64


def rows(table, prefix="", form="{:.6f}", separator=" "):
    return "".join(prefix + separator.join(form.format(value) for value in row) + "\n" for row in table)


def _counted(polygons):
    return rows(([len(polygon), *polygon] for polygon in polygons), form="{}")


def obj(vertices=VERTICES, faces=FACES):
    return (rows(vertices, "v ") + rows(([i + 1 for i in face] for face in faces), "f ", "{}")).encode()


def off(vertices=VERTICES, faces=FACES):
    return f"OFF\n{len(vertices)} {len(faces)} 0\n{rows(vertices)}{_counted(faces)}".encode()


def ply_header(encoding, n_vertices, n_faces, element="face"):
    position = "".join(f"property float {axis}\n" for axis in "xyz")
    return (
        f"ply\nformat {encoding} 1.0\nelement vertex {n_vertices}\n{position}"
        f"element {element} {n_faces}\nproperty list uchar int vertex_indices\nend_header\n"
    ).encode()


def text_ply(vertices=VERTICES, faces=FACES, element="face"):
    return ply_header("ascii", len(vertices), len(faces), element) + (rows(vertices) + _counted(faces)).encode()


def binary_ply(vertices=VERTICES, faces=FACES, order="<", element="face"):
    encoding = "binary_little_endian" if order == "<" else "binary_big_endian"
    lists = b"".join(struct.pack(f"{order}B{len(face)}i", len(face), *face) for face in faces)
    return ply_header(encoding, len(vertices), len(faces), element) + np.array(vertices, f"{order}f4").tobytes() + lists


def text_stl(vertices=VERTICES, faces=FACES):
    facets = (f"facet normal 0 0 0\nouter loop\n{rows(vertices[face], 'vertex ')}endloop\nendfacet\n" for face in faces)
    return f"solid shape\n{''.join(facets)}endsolid shape\n".encode()


def binary_stl(vertices=VERTICES, faces=FACES, title=b""):
    facets = b"".join(struct.pack("<12fH", 0, 0, 0, *vertices[face].ravel(), 0) for face in faces)
    return title.ljust(80) + struct.pack("<I", len(faces)) + facets


def xyz(vertices=VERTICES):
    return rows(vertices).encode()


def pcd_header(n_points, encoding):
    return (
        f"VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH {n_points}\nHEIGHT 1\n"
        f"POINTS {n_points}\nDATA {encoding}\n"
    ).encode()


def text_pcd(vertices=VERTICES):
    return pcd_header(len(vertices), "ascii") + xyz(vertices)


def binary_pcd(vertices=VERTICES):
    return pcd_header(len(vertices), "binary") + vertices.astype("<f4").tobytes()


TEXT = {"a.obj": obj, "a.off": off, "text.ply": text_ply, "text.stl": text_stl, "a.xyz": xyz, "text.pcd": text_pcd}
BINARY = {
    "little.ply": binary_ply,
    "big.ply": lambda *mesh: binary_ply(*mesh, order=">"),
    "binary.stl": binary_stl,
    "binary.pcd": binary_pcd,
}
WRITERS = TEXT | BINARY
SUFFIXES = ["obj", "off", "ply", "stl", "glb", "xyz", "pcd", "vtk", "vtp", "gii", "pial"]


def assert_is_the_sample(surface, name, vertices=VERTICES, faces=FACES):
    if name.lower().endswith(".stl"):
        in_order_of_appearance = list(dict.fromkeys(faces.ravel()))
        vertices, faces = vertices[in_order_of_appearance], np.argsort(in_order_of_appearance)[faces]
    np.testing.assert_array_equal(surface.vertices, vertices)
    if name.lower().endswith((".xyz", ".pcd")):
        assert surface.is_cloud
    else:
        np.testing.assert_array_equal(surface.faces, faces)


def vector_areas(surface):
    a, b, c = surface.vertices[surface.faces.T]
    return np.cross(b - a, c - a) / 2
