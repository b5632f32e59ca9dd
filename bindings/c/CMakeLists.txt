# Builds the command and the two libraries with cargo, and installs them with the header, a CMake
# package and a pkg-config file.
cmake_minimum_required(VERSION 3.19)
file(STRINGS Cargo.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(hvx_shuffle VERSION ${version} LANGUAGES C)

set(command "hvx-shuffle${CMAKE_EXECUTABLE_SUFFIX}")
set(static "${CMAKE_STATIC_LIBRARY_PREFIX}hvx_shuffle_c${CMAKE_STATIC_LIBRARY_SUFFIX}")
set(shared "${CMAKE_SHARED_LIBRARY_PREFIX}hvx_shuffle_c${CMAKE_SHARED_LIBRARY_SUFFIX}")
set(soname "")
if(UNIX AND NOT APPLE)
  set(soname "${shared}.${PROJECT_VERSION_MAJOR}")
endif()

set(CARGO_TARGET_DIR "${PROJECT_BINARY_DIR}/target" CACHE PATH "Where cargo builds")
find_program(CARGO cargo REQUIRED)
add_custom_target(libraries ALL
  COMMAND "${CMAKE_COMMAND}" -E env "HVX_SHUFFLE_SONAME=${soname}"
    "${CARGO}" build --release --locked --package hvx-shuffle --package hvx-shuffle-c
    --target-dir "${CARGO_TARGET_DIR}"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  USES_TERMINAL)

include(CMakePackageConfigHelpers)
# A project for Hexagon, whose pointers are shorter, still uses the command.
write_basic_package_version_file(hvx_shuffle-config-version.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
configure_file(package/hvx_shuffle-config.cmake.in hvx_shuffle-config.cmake @ONLY)
configure_file(package/hvx_shuffle.pc.in hvx_shuffle.pc @ONLY)

set(built "${CARGO_TARGET_DIR}/release")
install(PROGRAMS "${built}/${command}" DESTINATION bin)
install(FILES include/hvx_shuffle.h DESTINATION include)
install(FILES "${built}/${static}" DESTINATION lib)
if(soname)
  file(CREATE_LINK "${soname}" "${PROJECT_BINARY_DIR}/${shared}" SYMBOLIC)
  install(PROGRAMS "${built}/${shared}" DESTINATION lib RENAME "${soname}")
  install(FILES "${PROJECT_BINARY_DIR}/${shared}" DESTINATION lib)
else()
  install(PROGRAMS "${built}/${shared}" DESTINATION lib)
endif()
install(FILES "${PROJECT_BINARY_DIR}/hvx_shuffle.pc" DESTINATION lib/pkgconfig)
install(FILES
  "${PROJECT_BINARY_DIR}/hvx_shuffle-config.cmake"
  "${PROJECT_BINARY_DIR}/hvx_shuffle-config-version.cmake"
  package/add_function.cmake
  DESTINATION lib/cmake/hvx_shuffle)
