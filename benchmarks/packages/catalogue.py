"""The real packages, and which of their own tests reach their prange loops."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Recipe:
    """What a package's own build passes to Cython, for building a few of its modules alone."""

    root: str = "."  # The folder of the sdist that holds the package.
    directives: dict[str, bool] = field(default_factory=dict)
    constants: dict[str, bool] = field(default_factory=dict)
    cplus: tuple[str, ...] = ()
    c_sources: tuple[str, ...] = ()


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    tests: str  # Options for pytest, in a folder that holds a copy of the sdist's tests/.
    test_requirements: str = ""
    environment: dict[str, str] = field(default_factory=dict)
    empty_folders: tuple[str, ...] = ()  # They keep the tests from downloading data.
    recipe: Recipe = field(default_factory=Recipe)
    has_wheel: bool = True

    @property
    def requirement(self) -> str:
        return f"{self.name}=={self.version}"


PACKAGES = {
    package.name: package
    for package in [
        Package(
            "gstools-cython",
            "1.2.0",
            "tests",
            environment={"GSTOOLS_BUILD_PARALLEL": "1"},
            recipe=Recipe("src", constants={"OPENMP": True}),
        ),
        # Its sdist has no tests.
        Package(
            "pystokes", "2.3.2", "", recipe=Recipe(directives={"linetrace": True}), has_wheel=False
        ),
        Package(
            "scikit-bio",
            "0.7.4",
            "--pyargs skbio.stats.distance skbio.stats.ordination.tests.test_util "
            "skbio.stats.ordination.tests.test_principal_coordinate_analysis "
            "skbio.tree.tests.test_me",
            "matplotlib",
        ),
        Package(
            "pynbody",
            "2.8.0",
            "tests/utils_test.py tests/gravity_test.py "
            "-k 'utils or float or varying or dtype or softening'",  # The rest need its data.
            empty_folders=("testdata/gasoline_ahf", "testdata/gizmo"),
            recipe=Recipe(c_sources=("pynbody/sph/healpix.c",)),
        ),
        Package(
            "landlab",
            "2.11.0",
            "tests/graph tests/data_record tests/components/flexure tests/components/overland_flow "
            "tests/grid/test_raster_divergence.py tests/grid/test_raster_gradients.py "
            "tests/grid/test_raster_mappers.py "
            "--hypothesis-profile ci",  # It has no deadlines, which compiling a kernel misses.
            "flaky hypothesis pytest-datadir requireit<0.9",  # 0.9 needs Python 3.12.
            recipe=Recipe("src", {"embedsignature": True}),
        ),
        Package(
            "scikit-image",
            "0.26.0",
            "tests/skimage/restoration/test_rolling_ball.py tests/skimage/util/test_map_array.py "
            "tests/skimage/feature/test_cascade.py "
            "-k 'not test_ndim'",  # That one downloads an image.
            "pytest-pretty",
            recipe=Recipe("src", cplus=("_cascade.pyx", "_remap.pyx")),
        ),
        Package(
            "gprMax",
            "4.0.2",
            "tests/test_geometry_fixed.py tests/test_mode2d.py "
            "tests/test_dispersive_stability_solve.py tests/test_virtual_waveguide_coupling.py "
            "tests/test_pml_er_mr_uninitialized_accumulator.py "
            "-m 'not gpu'",  # Those test its own GPU solvers.
            recipe=Recipe(
                directives={"boundscheck": False, "wraparound": False, "initializedcheck": False}
            ),
        ),
    ]
}
