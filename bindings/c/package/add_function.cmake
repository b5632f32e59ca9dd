# hvx_shuffle_add_function(NAME CONVERSION text | PATTERN text [ARCH v66] [HVX 128] [OPTIONS --strided ...])
#
# Adds the static library NAME, with the function NAME and its header NAME.h. For Hexagon it is the
# scheduled assembly. For any other target it is plain C that gives the same bytes.
function(hvx_shuffle_add_function name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "CONVERSION;PATTERN;ARCH;HVX" OPTIONS)
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${name}: `${arg_UNPARSED_ARGUMENTS}` is not expected; put the conversion or pattern in quotes")
  elseif(DEFINED arg_CONVERSION AND NOT DEFINED arg_PATTERN)
    set(subcommand stream)
  elseif(DEFINED arg_PATTERN AND NOT DEFINED arg_CONVERSION)
    set(subcommand rearrange)
  else()
    message(FATAL_ERROR "${name}: give either CONVERSION or PATTERN")
  endif()
  if(NOT CMAKE_C_COMPILER_LOADED)
    message(FATAL_ERROR "${name}: the project must have the language C")
  endif()
  if(NOT arg_HVX)
    set(arg_HVX 128)
  endif()
  if(NOT arg_ARCH AND arg_HVX EQUAL 64)
    set(arg_ARCH v65)
  elseif(NOT arg_ARCH)
    set(arg_ARCH v66)
  endif()

  include(CheckSymbolExists)
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  set(CMAKE_REQUIRED_QUIET TRUE)
  check_symbol_exists(__hexagon__ "" HVX_SHUFFLE_IS_FOR_HEXAGON)

  # The text goes through a file, so that no shell reads it.
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/hvx_shuffle/${name}")
  set(stem "${folder}/${name}")
  file(CONFIGURE OUTPUT "${stem}.txt" CONTENT "@arg_CONVERSION@@arg_PATTERN@\n" @ONLY)
  set(generate hvx_shuffle::command ${subcommand} --file "${stem}.txt" --name "${name}"
    --arch ${arg_ARCH} --hvx ${arg_HVX} ${arg_OPTIONS} --header "${stem}.h")

  if(HVX_SHUFFLE_IS_FOR_HEXAGON)
    set(made "${stem}.o")
    separate_arguments(flags NATIVE_COMMAND "${CMAKE_C_FLAGS}")
    if(CMAKE_C_COMPILER_TARGET)
      list(APPEND flags "--target=${CMAKE_C_COMPILER_TARGET}")
    endif()
    set(commands
      COMMAND ${generate} -o "${stem}.s"
      COMMAND "${CMAKE_C_COMPILER}" ${flags} -Qunused-arguments
        -m${arg_ARCH} -mhvx=${arg_ARCH} -mhvx-length=${arg_HVX}b -c "${stem}.s" -o "${made}")
  else()
    set(made "${stem}.c")
    set(commands COMMAND ${generate} --emit c -o "${made}")
  endif()
  add_custom_command(OUTPUT "${made}" "${stem}.h" ${commands}
    DEPENDS "${stem}.txt" "$<TARGET_FILE:hvx_shuffle::command>" VERBATIM)

  add_library("${name}" STATIC "${made}" "${stem}.h")
  set_target_properties("${name}" PROPERTIES LINKER_LANGUAGE C POSITION_INDEPENDENT_CODE TRUE)
  target_include_directories("${name}" PUBLIC "${folder}")
endfunction()
