target_sources(fringekit_io PRIVATE canvas.cpp chart.cpp font.cpp graticule.cpp overviews.cpp plot.cpp)
target_link_libraries(fringekit_io PRIVATE PNG::PNG)
