add_subdirectory(scene)
add_subdirectory(drawn)
add_subdirectory(predictors)
add_subdirectory(imaging)
