# NVIDIA GPUs: cuda_arch is 90 for an H100 and 80 for an A100. Name your site's MPI and CUDA as externals first, or
# Spack installs its own.
spack:
  repos:
    fringekit: $env/../../spack_repo/fringekit
  specs:
  - fringekit +cuda cuda_arch=90 +default_space_only +mpi +perf ^kokkos@4.7 ^hdf5~mpi ^fftw~mpi
  concretizer:
    unify: true
  view: true
