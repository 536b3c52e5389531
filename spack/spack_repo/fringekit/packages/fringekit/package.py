# SPDX-License-Identifier: BSD-3-Clause
import pathlib
from typing import List

from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage

from spack.package import *


class Fringekit(CMakePackage, CudaPackage):
    """Simulates, predicts and images radio-interferometer data, on GPUs and CPUs, with Kokkos."""

    # The source is the clone that holds this recipe.
    git = f"file://{pathlib.Path(__file__).resolve().parents[5]}"

    license("BSD-3-Clause")

    version("0.1.0", branch="main")

    variant("shared", default=True, description="Build shared libraries")
    variant("openmp", default=False, description="Run on Kokkos's OpenMP back end")
    variant("mpi", default=True, description="Share the work between the ranks of an MPI job")
    variant("kernels_only", default=False, description="Build the kernel library alone")
    variant("default_space_only", default=False, description="Compile for one execution space")
    variant("casacore", default=True, when="~kernels_only", description="Use Measurement Sets")
    variant("program", default=True, when="~kernels_only", description="Build the program")
    variant("tests", default=False, description="Build the tests, for spack install --test=root")
    variant("perf", default=False, description="Build and install the benchmarks")

    conflicts("+perf", when="~program", msg="the benchmarks run the program")
    conflicts("+cuda", when="cuda_arch=none", msg="name the GPU, such as cuda_arch=90 for an H100")
    conflicts("%gcc@:11", msg="fringekit needs the C++20 of GCC 12")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.25:", type=("build", "test"))
    depends_on("pkgconfig", type=("build", "test"))

    depends_on("kokkos@4.7: cxxstd=20 +complex_align +pic ~cmake_lang ~rocm")
    depends_on("kokkos+openmp", when="+openmp")
    depends_on("kokkos~openmp", when="~openmp")
    depends_on("kokkos-kernels+openmp", when="+openmp")

    # By default Spack gives Kokkos Kernels no vendor's BLAS, and its own products are slow.
    with when("~cuda"):
        depends_on("kokkos~cuda")
        depends_on("kokkos-kernels+blas")
        depends_on("fftw@3.3: precision=float,double")
    with when("+cuda"):
        depends_on("cuda@12.2:")
        depends_on("kokkos+cuda+wrapper")
        depends_on("kokkos-kernels+cuda+cublas")
        depends_on("fftw@3.3: precision=float,double", when="~default_space_only")
    for arch in CudaPackage.cuda_arch_values:
        depends_on(f"kokkos cuda_arch={arch}", when=f"+cuda cuda_arch={arch}")
        depends_on(f"kokkos-kernels cuda_arch={arch}", when=f"+cuda cuda_arch={arch}")

    depends_on("mpi", when="+mpi")

    with when("~kernels_only"):
        depends_on("cfitsio")
        depends_on("erfa@2:")
        depends_on("fmt@9:")
        depends_on("hdf5@1.10:1")
        depends_on("hdf5~mpi", when="~mpi")
        depends_on("liblzf")
        depends_on("libpng@1.6:")
        depends_on("libyaml@0.2:")
        depends_on("nlohmann-json@3.11:")
        depends_on("wcslib@7:")
    depends_on("casacore@3.5:", when="+casacore")
    with when("+program"):
        depends_on("cli11@2.1:")
        depends_on("openssl@1.1:")
        depends_on("tomlplusplus@3.3:")

    depends_on("googletest@1.12: +gmock", when="+tests")
    with when("+perf"):
        depends_on("benchmark@1.7:")
        depends_on("python@3.10:", type="run")
        depends_on("py-matplotlib", type="run")

    test_requires_compiler = True

    def cmake_args(self) -> List[str]:
        # The compiler stays the host's: Kokkos's launcher hands nvcc just the files with kernels.
        return [
            self.define("Kokkos_ROOT", self.spec["kokkos"].prefix),
            self.define("KokkosKernels_ROOT", self.spec["kokkos-kernels"].prefix),
            self.define_from_variant("BUILD_SHARED_LIBS", "shared"),
            self.define_from_variant("FRINGEKIT_KERNELS_ONLY", "kernels_only"),
            self.define_from_variant("FRINGEKIT_DEFAULT_SPACE_ONLY", "default_space_only"),
            self.define_from_variant("FRINGEKIT_MPI", "mpi"),
            self.define_from_variant("FRINGEKIT_CASACORE", "casacore"),
            self.define_from_variant("FRINGEKIT_PROGRAM", "program"),
            self.define_from_variant("FRINGEKIT_TESTS", "tests"),
            self.define_from_variant("FRINGEKIT_EXAMPLES", "tests"),
            self.define_from_variant("FRINGEKIT_PERF", "perf"),
            self.define("FRINGEKIT_INSTALL", True),
            self.define("FRINGEKIT_WERROR", False),
        ]

    def test_linking_example(self) -> None:
        """build and run the host simulation, or without MPI the imaging example"""
        name = "09_host_simulation" if self.spec.satisfies("+mpi") else "06_dirty_image"
        cmake = Executable(self.spec["cmake"].prefix.bin.cmake)
        examples = self.prefix.share.doc.fringekit.examples
        cmake("-S", examples, "-B", "examples", self.define("fringekit_ROOT", self.prefix))
        cmake("--build", "examples", "--target", name)
        Executable(join_path("examples", name))()

    def test_program(self) -> None:
        """simulate and image the example observation"""
        if not self.spec.satisfies("+program"):
            raise SkipTest("the program was not built")
        fringekit = Executable(self.prefix.bin.fringekit)
        folder = self.prefix.share.doc.fringekit.examples.observation
        fringekit("simulate", join_path(folder, "observation.toml"), "--output=field.uvh5")
        fringekit("image", "field.uvh5", "--size=256", "--scale=12arcsec", "--output=field.fits")
