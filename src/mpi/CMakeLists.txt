fringekit_add_library(mpi)
target_sources(fringekit_mpi PRIVATE rank_sum.cpp)
target_link_libraries(fringekit_mpi PUBLIC fringekit::kernels MPI::MPI_CXX)
