# SPDX-License-Identifier: BSD-3-Clause
import pathlib
from typing import List

from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage
from spack_repo.builtin.build_systems.rocm import ROCmPackage

from spack.package import *


class Fringekit(CMakePackage, CudaPackage, ROCmPackage):
    """Simulates, predicts and images radio-interferometer data, on GPUs and CPUs, with Kokkos."""

    # The source is the clone that holds this recipe.
    git = f"file://{pathlib.Path(__file__).resolve().parents[5]}"

    license("BSD-3-Clause")

    version("0.2.0", branch="main")

    variant("shared", default=True, description="Build shared libraries")
    variant("sycl", default=False, sticky=True, description="Run on Intel GPUs, through SYCL")
    variant("mpi", default=True, description="Share the work between the ranks of an MPI job")
    variant("kernels_only", default=False, description="Build the kernel library alone")
    variant("default_space_only", default=False, description="Compile for one execution space")
    variant("casacore", default=True, when="~kernels_only", description="Use Measurement Sets")
    variant("program", default=True, when="~kernels_only", description="Build the program")
    variant("python", default=False, when="+program", description="Build the Python package")
    variant("tests", default=False, description="Build the tests, for spack install --test=root")
    variant("perf", default=False, description="Build and install the benchmarks")

    # Where two definitions of a variant apply, Spack takes the later one.
    with default_args(description="Use all of a CPU's cores, through OpenMP"):
        variant("openmp", default=True)
        variant("openmp", default=False, when="+cuda")
        variant("openmp", default=False, when="+rocm")
        variant("openmp", default=False, when="+sycl")
    with default_args(description="Build the gemm correlator, on Kokkos Kernels"):
        variant("kokkos_kernels", default=True)
        # Kokkos Kernels has no vendor's matrix product for SYCL.
        variant("kokkos_kernels", default=False, when="+sycl")

    conflicts("+perf", when="~program", msg="the benchmarks run the program")
    conflicts("+cuda", when="cuda_arch=none", msg="name the GPU, such as cuda_arch=90 for an H100")
    conflicts("+cuda", when="+rocm", msg="a build runs on one kind of GPU")
    conflicts("+cuda", when="+sycl", msg="a build runs on one kind of GPU")
    conflicts("+rocm", when="+sycl", msg="a build runs on one kind of GPU")
    conflicts("%gcc@:11", msg="fringekit needs the C++20 of GCC 12")
    requires("%cxx=intel-oneapi-compilers@2025:", when="+sycl", msg="SYCL needs Intel's icpx")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.25:", type=("build", "test"))
    depends_on("pkgconfig", type=("build", "test"))

    depends_on("kokkos@4.7: cxxstd=20 +complex_align +pic ~cmake_lang")
    # This comes first because Spack drops the compiler from a second depends_on for +sycl.
    depends_on("kokkos %cxx=intel-oneapi-compilers", when="+sycl")
    for backend in ("openmp", "cuda", "rocm", "sycl"):
        depends_on(f"kokkos+{backend}", when=f"+{backend}")
        depends_on(f"kokkos~{backend}", when=f"~{backend}")

    depends_on("fftw@3.3: precision=float,double", when="~cuda~rocm~sycl")
    depends_on("fftw@3.3: precision=float,double", when="~default_space_only")

    with when("+cuda"):
        depends_on("cuda@12.2:")
        depends_on("kokkos+wrapper")
    for arch in CudaPackage.cuda_arch_values:
        with when(f"+cuda cuda_arch={arch}"):
            depends_on(f"kokkos cuda_arch={arch}")
            depends_on(f"kokkos-kernels cuda_arch={arch}", when="+kokkos_kernels")

    depends_on("hipfft+rocm", when="+rocm")
    for arch in ROCmPackage.amdgpu_targets:
        with when(f"+rocm amdgpu_target={arch}"):
            depends_on(f"kokkos amdgpu_target={arch}")
            # Given no target, hipFFT's recipe leaves out rocFFT, and rocBLAS builds for all.
            depends_on(f"hipfft amdgpu_target={arch}")
            depends_on(f"rocblas amdgpu_target={arch}", when="+kokkos_kernels")

    with when("+sycl"):
        depends_on("intel-oneapi-mkl@2025:")
        # oneMKL must load the same SYCL runtime as the compiler, and that changes with the year.
        for year in (2025, 2026):
            depends_on(f"intel-oneapi-mkl@{year}", when=f"%cxx=intel-oneapi-compilers@{year}")

    # By default Spack gives Kokkos Kernels no vendor's BLAS, and its own products are slow.
    with when("+kokkos_kernels"):
        depends_on("kokkos-kernels")
        depends_on("kokkos-kernels+openmp", when="+openmp")
        depends_on("kokkos-kernels+blas", when="~cuda~rocm~sycl")
        depends_on("kokkos-kernels+cuda+cublas", when="+cuda")
        depends_on("kokkos-kernels+rocblas", when="+rocm")
        depends_on("kokkos-kernels %cxx=intel-oneapi-compilers", when="+sycl")

    depends_on("mpi", when="+mpi")

    with when("~kernels_only"):
        depends_on("cairo@1.16: +png")
        depends_on("cfitsio")
        depends_on("erfa@2:")
        depends_on("fmt@9:")
        depends_on("hdf5@1.10:1")
        depends_on("hdf5~mpi", when="~mpi")
        depends_on("liblzf+pic")
        depends_on("libyaml@0.2:")
        depends_on("nlohmann-json@3.11:")
        depends_on("openssl@1.1:")
        depends_on("tomlplusplus@3.3:")
        depends_on("wcslib@7:")
    depends_on("casacore@3.5:", when="+casacore")
    depends_on("cli11@2.1:", when="+program")

    with when("+python"):
        extends("python")
        depends_on("python@3.11:", type=("build", "link", "run"))
        # pip takes nanobind 3, but Spack may have nothing later than 2.13.
        depends_on("py-nanobind@2.13:3", type="build")
        depends_on("py-numpy@2:", type="run")

    depends_on("googletest@1.12: +gmock", when="+tests")
    with when("+perf"):
        depends_on("benchmark@1.7:")
        depends_on("python@3.10:", type="run")
        depends_on("py-matplotlib", type="run")

    test_requires_compiler = True

    def compiler_args(self) -> List[str]:
        # CUDA needs none: Kokkos's launcher hands nvcc just the files with kernels.
        if self.spec.satisfies("+rocm"):
            return [self.define("CMAKE_CXX_COMPILER", self.spec["hip"].prefix.bin.hipcc)]
        return []

    def cmake_args(self) -> List[str]:
        args = [
            *self.compiler_args(),
            self.define("Kokkos_ROOT", self.spec["kokkos"].prefix),
            self.define_from_variant("BUILD_SHARED_LIBS", "shared"),
            self.define_from_variant("FRINGEKIT_KERNELS_ONLY", "kernels_only"),
            self.define_from_variant("FRINGEKIT_DEFAULT_SPACE_ONLY", "default_space_only"),
            self.define_from_variant("FRINGEKIT_MPI", "mpi"),
            self.define_from_variant("FRINGEKIT_CASACORE", "casacore"),
            self.define_from_variant("FRINGEKIT_PROGRAM", "program"),
            self.define_from_variant("FRINGEKIT_PYTHON", "python"),
            self.define_from_variant("FRINGEKIT_TESTS", "tests"),
            self.define_from_variant("FRINGEKIT_EXAMPLES", "tests"),
            self.define_from_variant("FRINGEKIT_PERF", "perf"),
            self.define("FRINGEKIT_INSTALL", True),
            self.define("FRINGEKIT_WERROR", False),
            self.define("FRINGEKIT_BUNDLE_KOKKOS", False),
            # The spec's target names the processor, which may not be the one that builds.
            self.define("FRINGEKIT_NATIVE", False),
        ]
        if self.spec.satisfies("+kokkos_kernels"):
            args.append(self.define("KokkosKernels_ROOT", self.spec["kokkos-kernels"].prefix))
        else:
            # An external Kokkos may have one beside it.
            args.append(self.define("CMAKE_DISABLE_FIND_PACKAGE_KokkosKernels", True))
        if self.spec.satisfies("+rocm"):
            # hipcc takes every source for HIP, and then refuses a header precompiled as C++.
            args.append(self.define("CMAKE_DISABLE_PRECOMPILE_HEADERS", True))
        if self.spec.satisfies("+sycl"):
            mkl = self["intel-oneapi-mkl"].component_prefix
            args.append(self.define("MKL_DIR", mkl.lib.cmake.mkl))
            # The default needs TBB, and a GPU's transforms use no threads of the host.
            args.append(self.define("MKL_THREADING", "sequential"))
        return args

    @run_after("cmake", when="+kokkos_kernels")
    def check_kokkos_kernels(self) -> None:
        # CMake passes over one that was built on another Kokkos, as an external may have been.
        cache = pathlib.Path(self.build_directory, "CMakeCache.txt").read_text(encoding="utf-8")
        if "KokkosKernels_DIR-NOTFOUND" in cache:
            raise InstallError(
                f"{self.spec['kokkos-kernels'].prefix} has no Kokkos Kernels that was built on "
                f"the Kokkos in {self.spec['kokkos'].prefix}. Name one, or use ~kokkos_kernels."
            )

    def test_linking_example(self) -> None:
        """build and run the host simulation, or without MPI the imaging example"""
        name = "09_host_simulation" if self.spec.satisfies("+mpi") else "06_dirty_image"
        cmake = Executable(self.spec["cmake"].prefix.bin.cmake)
        examples = self.prefix.share.doc.fringekit.examples
        root = self.define("fringekit_ROOT", self.prefix)
        cmake("-S", examples, "-B", "examples", root, *self.compiler_args())
        cmake("--build", "examples", "--target", name)
        Executable(join_path("examples", name))()

    def test_threads(self) -> None:
        """check that the program runs on several threads"""
        if not self.spec.satisfies("+program+openmp~cuda~rocm~sycl"):
            raise SkipTest("no program was built for OpenMP")
        fringekit = Executable(self.prefix.bin.fringekit)
        version = fringekit("--version", extra_env={"OMP_NUM_THREADS": "2"}, output=str)
        check_outputs([r"OpenMP \(2 threads\)"], version)

    def test_program(self) -> None:
        """simulate and image the example observation"""
        if not self.spec.satisfies("+program"):
            raise SkipTest("the program was not built")
        fringekit = Executable(self.prefix.bin.fringekit)
        folder = self.prefix.share.doc.fringekit.examples.observation
        fringekit("simulate", join_path(folder, "observation.toml"), "--output=field.uvh5")
        fringekit("image", "field.uvh5", "--size=256", "--scale=12arcsec", "--output=field.fits")

    def test_python(self) -> None:
        """import the Python package, and simulate and image the example observation"""
        if not self.spec.satisfies("+python"):
            raise SkipTest("the Python package was not built")
        folder = self.prefix.share.doc.fringekit.examples.observation
        script = (
            "import sys, fringekit as fk; "
            "assert fk.image(fk.simulate(sys.argv[1]), size=256, scale='12arcsec').image.max() > 0"
        )
        self.spec["python"].command("-c", script, join_path(folder, "observation.toml"))
