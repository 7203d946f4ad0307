import numpy as np
import pytest
import trimesh

import surffeat as sf
from surffeat.io import as_surface

from .samples import FACES, VERTICES, assert_is_the_sample, vector_areas

NORMALS = np.tile([0.0, 0.0, 1.0], (12, 1))


def assert_is_the_cloud(surface, normals=NORMALS):
    assert_is_the_sample(surface, "cloud.xyz")
    np.testing.assert_array_equal(surface.normals, normals)


def volume(surface):
    return (vector_areas(surface) * surface.vertices[surface.faces[:, 0]]).sum() / 3


def test_arrays_and_lists_are_meshes_in_pairs_and_clouds_alone():
    for pair in ((VERTICES, FACES), [VERTICES.tolist(), FACES.tolist()], (np.asfortranarray(VERTICES), FACES * 1.0)):
        assert_is_the_sample(as_surface(pair), "mesh")
    for cloud in (VERTICES, VERTICES.tolist(), list(VERTICES), (VERTICES, None), (VERTICES, [])):
        assert_is_the_cloud(as_surface(cloud), None)
    assert as_surface(VERTICES[:2].tolist()).n_vertices == 2


def test_a_surface_is_passed_through():
    surface = sf.Surface(VERTICES, FACES)

    assert as_surface(surface) is surface


def test_trimesh_meshes_primitives_and_clouds_keep_their_rows():
    assert_is_the_sample(as_surface(trimesh.Trimesh(VERTICES, FACES, process=False)), "mesh")
    assert_is_the_cloud(as_surface(trimesh.PointCloud(VERTICES)), None)
    assert volume(as_surface(trimesh.primitives.Box(extents=[1, 2, 3]))) == pytest.approx(6)


@pytest.mark.parametrize("through_glb", [False, True])
def test_a_scene_gives_each_placed_copy_and_mirrored_ones_still_face_outward(read, through_glb):
    scene = trimesh.Scene()
    scene.add_geometry(mesh := trimesh.Trimesh(VERTICES, FACES, process=False), geom_name="shape")
    scene.graph.update("twin", matrix=np.diag([-2.0, 1, 1, 1]), geometry="shape")

    surface = read("a.glb", scene.export(file_type="glb")) if through_glb else as_surface(scene)

    np.testing.assert_array_equal(surface.vertices, np.vstack([VERTICES, VERTICES * [-2, 1, 1]]))
    assert volume(surface) == pytest.approx(3 * mesh.volume)


def test_a_scene_whose_copies_pass_the_size_limit_is_refused():
    scene = trimesh.Scene()
    scene.add_geometry(trimesh.PointCloud(np.zeros((500_000, 3))), geom_name="points")
    for copy in range(500):
        scene.graph.update(f"copy {copy}", matrix=np.eye(4), geometry="points")

    with pytest.raises(sf.SurfaceError, match="250,500,000 vertices are more than the limit"):
        as_surface(scene)


def test_open3d_objects_of_both_interfaces_keep_their_rows_and_normals():
    o3d = pytest.importorskip("open3d")
    mesh = o3d.geometry.TriangleMesh(o3d.utility.Vector3dVector(VERTICES), o3d.utility.Vector3iVector(FACES))
    cloud = o3d.geometry.PointCloud(mesh.vertices)
    cloud.normals = o3d.utility.Vector3dVector(NORMALS)

    assert_is_the_sample(as_surface(mesh), "mesh")
    assert_is_the_sample(as_surface(o3d.t.geometry.TriangleMesh.from_legacy(mesh)), "mesh")
    assert_is_the_cloud(as_surface(cloud))
    assert_is_the_cloud(as_surface(o3d.t.geometry.PointCloud.from_legacy(cloud)))
    for empty in (o3d.geometry.TriangleMesh(), o3d.t.geometry.PointCloud()):
        with pytest.raises(sf.SurfaceError, match="empty"):
            as_surface(empty)


def test_pyvista_meshes_grids_and_clouds_keep_their_rows():
    pv = pytest.importorskip("pyvista")
    mesh, cloud = pv.PolyData.from_regular_faces(VERTICES, FACES), pv.PolyData(VERTICES)
    cloud["Normals"] = NORMALS

    assert_is_the_sample(as_surface(mesh), "mesh")
    assert_is_the_sample(as_surface(mesh.cast_to_unstructured_grid()), "mesh")
    assert_is_the_cloud(as_surface(cloud))
    assert_is_the_cloud(as_surface(cloud.cast_to_pointset()))


def test_pyvista_quads_strips_and_pixels_cover_their_surface():
    pv = pytest.importorskip("pyvista")
    box = pv.Box((0, 1, 0, 2, 0, 3))

    assert volume(as_surface(box)) == pytest.approx(6)
    assert volume(as_surface(box.triangulate().strip())) == pytest.approx(6)
    assert vector_areas(as_surface(pv.ImageData(dimensions=(3, 4, 1)))).tolist() == [[0, 0, 0.5]] * 12


def test_pyvista_solids_and_blocks_are_refused_with_the_remedy():
    pv = pytest.importorskip("pyvista")

    with pytest.raises(sf.SurfaceError, match=r"cell 0 is a solid.*extract_surface"):
        as_surface(pv.ImageData(dimensions=(2, 2, 2)))
    with pytest.raises(sf.SurfaceError, match="combine"):
        as_surface(pv.MultiBlock([pv.Box()]))


def test_torch_tensors_may_need_gradients_or_be_half_precision():
    torch = pytest.importorskip("torch")
    vertices, faces = torch.tensor(VERTICES, requires_grad=True), torch.tensor(FACES)

    assert_is_the_sample(as_surface((vertices, faces)), "mesh")
    assert_is_the_sample(as_surface((vertices.half(), faces.int())), "mesh")
    assert_is_the_cloud(as_surface(vertices.bfloat16()), None)


def test_pytorch_geometric_data_has_its_faces_transposed(geometric):
    torch, data = pytest.importorskip("torch"), geometric
    mesh = data.Data(pos=torch.tensor(VERTICES), face=torch.tensor(FACES.T))

    assert_is_the_sample(as_surface(mesh), "mesh")
    assert_is_the_cloud(as_surface(data.Data(pos=mesh.pos, normal=torch.tensor(NORMALS))))
    for bad, message in [
        (data.Batch.from_data_list([mesh, mesh]), "holds 2 shapes"),
        (data.Data(x=mesh.pos), "no pos"),
        (data.Data(pos=mesh.pos, face=mesh.face.T), r"shape \(3, n\), not \(20, 3\)"),
    ]:
        with pytest.raises(sf.SurfaceError, match=message):
            as_surface(bad)
