target_sources(fringekit_io PRIVATE canvas.cpp chart.cpp graticule.cpp image_plot.cpp overviews.cpp)
# Cairo's include path has the folders of GLib, FreeType and more, so only the file that needs it is given it.
set_source_files_properties(canvas.cpp TARGET_DIRECTORY fringekit_io
                            PROPERTIES INCLUDE_DIRECTORIES "${FRINGEKIT_CAIRO_INCLUDE_DIRS}")
target_link_libraries(fringekit_io PRIVATE $<LINK_ONLY:PkgConfig::FRINGEKIT_CAIRO>)
