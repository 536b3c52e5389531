fringekit_add_library(pipeline)
target_sources(fringekit_pipeline PRIVATE runtime.cpp)
# The public headers hold no Kokkos, so callers do not pass through a device compiler.
target_link_libraries(fringekit_pipeline PUBLIC fringekit::model PRIVATE fringekit::kernels)
target_compile_definitions(fringekit_pipeline PRIVATE FRINGEKIT_VERSION="${PROJECT_VERSION}")
add_subdirectory(simulate)
add_subdirectory(image)
add_subdirectory(predict)
