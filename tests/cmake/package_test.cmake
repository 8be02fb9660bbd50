# Unpacks one of graphc's packages, moves it to a path with a space, and builds users' projects
# against it.
cmake_minimum_required(VERSION 3.22)

include("${CMAKE_CURRENT_LIST_DIR}/check.cmake")

set(prefix "${SCRATCH}/moved prefix")
set(source "${SCRATCH}/my project")
set(binary "${SCRATCH}/my build")
set(configure "${CMAKE_COMMAND}" -G "${GENERATOR}" -S "${source}" "-DCMAKE_PREFIX_PATH=${prefix}")
set(build "${CMAKE_COMMAND}" --build "${binary}")

file(REMOVE_RECURSE "${SCRATCH}")
check(COMMAND "${CMAKE_CPACK_COMMAND}" -G ${PACKAGE} --config "${GRAPHC_BUILD}/CPackConfig.cmake"
  -B "${SCRATCH}")
file(GLOB package "${SCRATCH}/graphc*")
if(PACKAGE STREQUAL DEB)
  check(COMMAND dpkg-deb --field "${package}" Depends PRINTS "libllvm22.*libyaml-cpp")
  check(COMMAND dpkg-deb --extract "${package}" "${SCRATCH}/unpacked")
else()
  file(ARCHIVE_EXTRACT INPUT "${package}" DESTINATION "${SCRATCH}/unpacked")
endif()
file(GLOB unpacked "${SCRATCH}/unpacked/*")
file(RENAME "${unpacked}" "${prefix}")
check(COMMAND "${prefix}/bin/graphc" --version PRINTS "^graphc [0-9]+\\.[0-9]+\\.[0-9]+")
file(COPY "${CMAKE_CURRENT_LIST_DIR}/project/" DESTINATION "${source}")
check(COMMAND "${CMAKE_COMMAND}" -E cat "${prefix}/share/doc/graphc/LICENSE.XNNPACK" PRINTS BSD)
check(COMMAND "${CMAKE_COMMAND}" -E cat "${prefix}/share/doc/graphc/copyright" PRINTS CLI11)
check(COMMAND "${CMAKE_COMMAND}" -E cat "${prefix}/share/doc/graphc/examples/digits/README.md")
check_example(digits "${SCRATCH}/my digits" "${prefix}")
check_example(rewrite "${SCRATCH}/my rewrite" "${prefix}")

# The package must not need the checkout or its build.
file(GLOB package_files "${prefix}/share/cmake/graphc/*")
cmake_path(SET checkout NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../..")
foreach(folder "${checkout}" "${GRAPHC_BUILD}")
  check(COMMAND grep -qF "${folder}" ${package_files} FAILS)
endforeach()

check(COMMAND ${configure} -B "${binary}")
check(COMMAND ${build} PRINTS "Compiling graph")
check(COMMAND "${binary}/app" PRINTS "result 9")
check(COMMAND ${build} NEVER_PRINTS "Compiling|Building|Linking")

file(READ "${source}/square.hlo" module)
string(REPLACE multiply add module "${module}")
file(WRITE "${source}/square.hlo" "${module}")
check(COMMAND ${build} PRINTS "Compiling graph")
check(COMMAND "${binary}/app" PRINTS "result 6")

file(TOUCH "${prefix}/bin/graphc")
check(COMMAND ${build} PRINTS "Compiling graph")
check(COMMAND ${build} NEVER_PRINTS "Compiling|Building|Linking")

set(installed "${SCRATCH}/installed")
check(COMMAND "${CMAKE_COMMAND}" --install "${binary}" --prefix "${installed}")
# Its users need only what it exported, and not graphc.
file(WRITE "${installed}/CMakeLists.txt" "cmake_minimum_required(VERSION 3.22)
project(downstream C)
include(share/cmake/user/user.cmake)
add_executable(app [[${source}/main.c]] [[${source}/plugin.c]])
target_link_libraries(app PRIVATE my-square)
")
check(COMMAND "${CMAKE_COMMAND}" -G "${GENERATOR}" -S "${installed}" -B "${installed}/build")
check(COMMAND "${CMAKE_COMMAND}" --build "${installed}/build")
check(COMMAND "${installed}/build/app" PRINTS "result 6")

# A cross build takes the toolchain's processor, or says what it needs.
check(COMMAND ${configure} -B "${SCRATCH}/arm" -DCMAKE_SYSTEM_NAME=Linux
  -DCMAKE_SYSTEM_PROCESSOR=aarch64)
check(COMMAND "${CMAKE_COMMAND}" --build "${SCRATCH}/arm" --target my-square)
check(COMMAND "${CMAKE_COMMAND}" -E cat "${SCRATCH}/arm/my_square.graphc/my_square.h"
  PRINTS "for aarch64")
check(COMMAND ${configure} -B "${SCRATCH}/unknown" -DCMAKE_SYSTEM_NAME=Generic
  -DCMAKE_SYSTEM_PROCESSOR=arm FAILS PRINTS "TARGET_FILE")

file(REMOVE_RECURSE "${SCRATCH}")
