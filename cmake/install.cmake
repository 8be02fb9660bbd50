include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Installs HEADER and those of ours that it includes, which makes them the public ones.
function(graphc_install_headers header)
  set(pending ${header})
  set(done "")
  while(pending)
    list(POP_FRONT pending path)
    list(APPEND done ${path})
    cmake_path(GET path PARENT_PATH folder)
    install(FILES ${path} DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/graphc/${folder}")
    file(STRINGS ${path} includes REGEX "^#include \"")
    list(TRANSFORM includes REPLACE "^#include \"([^\"]*)\".*" "\\1")
    list(APPEND pending ${includes})
    list(REMOVE_ITEM pending ${done})
  endwhile()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${done})
endfunction()

# The tool runs on the build machine, so the package suits a build for any processor.
set(package_dir "${CMAKE_INSTALL_DATADIR}/cmake/graphc")
write_basic_package_version_file("${PROJECT_BINARY_DIR}/graphcConfigVersion.cmake"
  COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
configure_file(cmake/graphcConfig.cmake.in graphcConfig.cmake @ONLY)
install(FILES cmake/add_graph_library.cmake "${PROJECT_BINARY_DIR}/graphcConfig.cmake"
  "${PROJECT_BINARY_DIR}/graphcConfigVersion.cmake" DESTINATION "${package_dir}")

set_target_properties(graphc PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS graphc EXPORT graphcTargets)
set(include_dir "${CMAKE_INSTALL_INCLUDEDIR}/graphc")
set_target_properties(graphc_adapters PROPERTIES EXPORT_NAME adapters)
install(TARGETS graphc_adapters EXPORT graphcTargets INCLUDES DESTINATION "${include_dir}/adapters")
install(FILES runtime_min/graphc_hooks.h DESTINATION "${include_dir}")
install(DIRECTORY runtime_min/adapters DESTINATION "${include_dir}" FILES_MATCHING PATTERN "*.h")
install(EXPORT graphcTargets NAMESPACE graphc:: DESTINATION "${package_dir}")

set_target_properties(graphc_aot PROPERTIES EXPORT_NAME compiler)
install(TARGETS graphc_aot graphc_codegen graphc_passes graphc_catalogue graphc_ir graphc_settings
  EXPORT graphcCompilerTargets
  ARCHIVE DESTINATION "${CMAKE_INSTALL_LIBDIR}/graphc"
  INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/graphc")
install(EXPORT graphcCompilerTargets NAMESPACE graphc:: DESTINATION "${package_dir}")
graphc_install_headers(aot/graphc.h)

set(doc_dir "${CMAKE_INSTALL_DATADIR}/doc/graphc")
install(FILES CHANGELOG.md LICENSE README.md DESTINATION "${doc_dir}")
install(DIRECTORY docs examples DESTINATION "${doc_dir}" REGEX "/(build|__pycache__)$" EXCLUDE)
# Debian looks for this name.
install(FILES NOTICE DESTINATION "${doc_dir}" RENAME copyright)
# Generated libraries may contain XNNPACK's kernels, and their headers then point to this notice.
install(FILES "${XNNPACK_SOURCE_DIR}/LICENSE" DESTINATION "${doc_dir}" RENAME LICENSE.XNNPACK)
