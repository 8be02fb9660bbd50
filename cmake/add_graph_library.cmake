include_guard(GLOBAL)
cmake_policy(PUSH)
cmake_policy(VERSION 3.22)

# Sets RESULT to the graphc preset for the machine that a cross build is for, or to nothing.
function(_graphc_cross_preset result)
  string(TOLOWER "${CMAKE_SYSTEM_NAME}/${CMAKE_SYSTEM_PROCESSOR}" platform)
  set(presets
    "^linux/(aarch64|arm64)$" aarch64
    "^linux/armv7" armv7
    "^linux/riscv64$" riscv64
    "^linux/(x86_64|amd64)$" x86-64
    "^android/aarch64$" android-arm64
    "^darwin/(aarch64|arm64)$" apple-m1
    "^generic/cortex-m0\\+?(plus)?$" cortex-m0plus
    "^generic/cortex-m4f?$" cortex-m4
    "^generic/cortex-m7$" cortex-m7
    "^generic/cortex-m33$" cortex-m33
    "^generic/cortex-m55$" cortex-m55
    "^(emscripten|wasi)/" wasm32)
  set(${result} "" PARENT_SCOPE)
  while(presets)
    list(POP_FRONT presets pattern preset)
    if(platform MATCHES "${pattern}")
      set(${result} ${preset} PARENT_SCOPE)
    endif()
  endwhile()
endfunction()

# add_graph_library(NAME MODULE file... [TARGET_FILE file] [WEIGHTS file] [OPTIONS argument...])
#
# Adds the static library NAME, whose users include "NAME.h". See docs/cmake.md.
function(add_graph_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TARGET_FILE;WEIGHTS" "MODULE;OPTIONS")
  if(NOT DEFINED arg_MODULE OR arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES MATCHES
      "TARGET_FILE|WEIGHTS")
    message(FATAL_ERROR "add_graph_library(${target}) takes: "
      "MODULE file... [TARGET_FILE file] [WEIGHTS file] [OPTIONS argument...]")
  endif()

  set(inputs "")
  set(arguments "")
  set(MODULE_flag "")
  set(TARGET_FILE_flag --target)
  set(WEIGHTS_flag --weights)
  foreach(keyword MODULE TARGET_FILE WEIGHTS)
    foreach(path IN LISTS arg_${keyword})
      cmake_path(ABSOLUTE_PATH path NORMALIZE)
      list(APPEND inputs "${path}")
      list(APPEND arguments ${${keyword}_flag} "${path}")
    endforeach()
  endforeach()

  if(CMAKE_CROSSCOMPILING AND NOT DEFINED arg_TARGET_FILE
      AND NOT arg_OPTIONS MATCHES "(^|;)--target(=|;)")
    _graphc_cross_preset(preset)
    if(NOT preset)
      message(FATAL_ERROR "add_graph_library(${target}) cannot tell which CPU "
        "${CMAKE_SYSTEM_NAME} on '${CMAKE_SYSTEM_PROCESSOR}' has. Give it a TARGET_FILE, or "
        "OPTIONS --target PRESET; 'graphc target --list' names the presets.")
    endif()
    list(APPEND arguments --target ${preset})
  endif()

  string(MAKE_C_IDENTIFIER "${target}" name)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.graphc")
  set(header "${folder}/${name}.h")
  set(object "${folder}/${name}.o")
  set(depfile "${folder}/${name}.d")
  # Make judges the rule by its first output, so that is the file which graphc replaces last.
  add_custom_command(OUTPUT "${header}" "${object}"
    COMMAND "$<TARGET_FILE:graphc::graphc>" compile ${arguments} --name ${name} -o "${folder}"
      --emit obj --depfile "${depfile}" ${arg_OPTIONS}
    DEPENDS ${inputs} graphc::graphc "$<TARGET_FILE:graphc::graphc>"
    DEPFILE "${depfile}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling graph ${target}"
    VERBATIM)

  add_library(${target} STATIC "${object}" "${header}")
  set(language CXX)
  if(CMAKE_C_COMPILER_LOADED)
    set(language C)
  endif()
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE ${language} PUBLIC_HEADER "${header}")
  target_include_directories(${target} INTERFACE
    "$<BUILD_INTERFACE:${folder}>" "$<INSTALL_INTERFACE:include>")
  if(NOT WIN32)
    # Not `m`, which may be one of the project's targets.
    target_link_libraries(${target} INTERFACE -lm)
  endif()
endfunction()

cmake_policy(POP)
