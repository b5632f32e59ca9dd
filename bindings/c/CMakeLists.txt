# Builds the two libraries with cargo, and installs them with the header and a CMake package.
cmake_minimum_required(VERSION 3.19)
project(hvx_shuffle LANGUAGES C)

set(CARGO_TARGET_DIR "${PROJECT_BINARY_DIR}/target" CACHE PATH "Where cargo builds")
find_program(CARGO cargo REQUIRED)
add_custom_target(libraries ALL
  COMMAND "${CARGO}" build --release --locked --package hvx-shuffle-c --target-dir "${CARGO_TARGET_DIR}"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  USES_TERMINAL)

set(static "${CMAKE_STATIC_LIBRARY_PREFIX}hvx_shuffle_c${CMAKE_STATIC_LIBRARY_SUFFIX}")
set(shared "${CMAKE_SHARED_LIBRARY_PREFIX}hvx_shuffle_c${CMAKE_SHARED_LIBRARY_SUFFIX}")
configure_file(hvx_shuffle-config.cmake.in hvx_shuffle-config.cmake @ONLY)

install(FILES include/hvx_shuffle.h DESTINATION include)
install(FILES "${CARGO_TARGET_DIR}/release/${static}" "${CARGO_TARGET_DIR}/release/${shared}" DESTINATION lib)
install(FILES "${PROJECT_BINARY_DIR}/hvx_shuffle-config.cmake" DESTINATION lib/cmake/hvx_shuffle)
