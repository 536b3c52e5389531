# The project's warnings, kept off the targets of those who link it.
function(fringekit_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra $<$<BOOL:${FRINGEKIT_WERROR}>:-Werror>)
endfunction()

# Makes fringekit::<name>. Each topic's folder adds its own sources.
function(fringekit_add_library name)
  add_library(fringekit_${name})
  add_library(fringekit::${name} ALIAS fringekit_${name})
  target_include_directories(fringekit_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_features(fringekit_${name} PUBLIC cxx_std_20)
  fringekit_warnings(fringekit_${name})
endfunction()
