include(GNUInstallDirs)

include(${CMAKE_CURRENT_LIST_DIR}/Flags.cmake)

# Makes fringekit::<name>. Each topic's folder adds its own sources.
function(fringekit_add_library name)
  add_library(fringekit_${name})
  add_library(fringekit::${name} ALIAS fringekit_${name})
  target_include_directories(fringekit_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_features(fringekit_${name} PUBLIC cxx_std_20)
  # Structs may grow in a minor release. With no define of its own, a shared build has a static one's objects.
  set_target_properties(fringekit_${name} PROPERTIES EXPORT_NAME ${name} VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} DEFINE_SYMBOL "")
  fringekit_set_flags(fringekit_${name})
endfunction()

# Adds a source that can use Hopper's warp-group products. Those need code for sm_90a beside Kokkos's for sm_90, and
# nvcc_wrapper refuses a second architecture. So nvcc gets it from the environment, which takes a target of its own.
function(fringekit_add_hopper_source target source)
  # An installed Kokkos sets the first, and one in the same tree the second.
  if(NOT (HOPPER90 IN_LIST Kokkos_ARCH OR Kokkos_ARCH_HOPPER90) OR NOT CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12
     OR Kokkos_ENABLE_CUDA_RELOCATABLE_DEVICE_CODE)
    target_sources(${target} PRIVATE ${source})
    return()
  endif()
  set(objects ${target}_hopper)
  add_library(${objects} OBJECT ${source})
  foreach(property IN ITEMS INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS COMPILE_FEATURES)
    set_property(TARGET ${objects} PROPERTY ${property} $<TARGET_PROPERTY:${target},${property}>)
  endforeach()
  target_link_libraries(${objects} PRIVATE Kokkos::kokkos)
  target_compile_definitions(${objects} PRIVATE FRINGEKIT_GROUP_PRODUCTS)
  get_property(launcher TARGET ${objects} PROPERTY RULE_LAUNCH_COMPILE) # It is inherited.
  set(change "NVCC_APPEND_FLAGS=string_append: -gencode=arch=compute_90a,code=sm_90a")
  set_property(TARGET ${objects} PROPERTY RULE_LAUNCH_COMPILE
               "\"${CMAKE_COMMAND}\" -E env --modify \"${change}\" ${launcher}")
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${objects}>)
endfunction()

# Lets a target that is installed in `folder` find fringekit's libraries wherever the installation is moved, and the
# others where the build found them.
function(fringekit_install_rpath target folder)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  if(BUILD_SHARED_LIBS)
    cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
    cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE libraries)
    cmake_path(RELATIVE_PATH libraries BASE_DIRECTORY ${folder})
    set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN/${libraries};${CMAKE_INSTALL_RPATH}")
  endif()
endfunction()
