# All the cores of a CPU node. Name your site's MPI as an external first, or Spack builds its own.
spack:
  repos:
    fringekit: $env/../../spack_repo/fringekit
  specs:
  - fringekit +openmp +mpi +perf ^kokkos@4.7 ^hdf5~mpi ^fftw~mpi
  concretizer:
    unify: true
  view: true
