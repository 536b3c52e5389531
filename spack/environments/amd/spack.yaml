# AMD GPUs: amdgpu_target is gfx90a for an MI250X and gfx942 for an MI300. Name your site's MPI and ROCm as externals
# first, or Spack builds its own. The externals hipfft and rocblas must give their amdgpu_target.
spack:
  repos:
    fringekit: $env/../../spack_repo/fringekit
  specs:
  - fringekit +rocm amdgpu_target=gfx90a +default_space_only +mpi +perf ^hdf5~mpi ^fftw~mpi
  concretizer:
    unify: true
  view: true
