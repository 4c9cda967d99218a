include(CMakePackageConfigHelpers)

set(package_directory ${CMAKE_INSTALL_DATADIR}/cmake/weft)
set(bundled_directory ${CMAKE_INSTALL_INCLUDEDIR}/weft-dependencies)
set(source_directory ${CMAKE_INSTALL_DATADIR}/weft/src)
set(importer_directory ${CMAKE_INSTALL_DATADIR}/weft/importer)

install(DIRECTORY include/weft DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY src/ DESTINATION ${source_directory})
install(DIRECTORY importer/ DESTINATION ${importer_directory} PATTERN __pycache__ EXCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(TARGETS weft EXPORT weft-targets)
install(EXPORT weft-targets NAMESPACE weft:: DESTINATION ${package_directory})

# What had to be fetched is installed too, where it cannot hide a system's own copy.
get_property(fetched TARGET weft PROPERTY WEFT_FETCHED_DIRECTORIES)
foreach(directory IN LISTS fetched)
  install(DIRECTORY ${directory}/ DESTINATION ${bundled_directory})
endforeach()

get_property(required_headers TARGET weft PROPERTY WEFT_HEADERS)
get_property(header_directories TARGET weft PROPERTY WEFT_HEADER_DIRECTORIES)
if(fetched)
  list(REMOVE_ITEM header_directories ${fetched})
endif()
list(REMOVE_DUPLICATES header_directories)

configure_package_config_file(cmake/weft-config.cmake.in weft-config.cmake INSTALL_DESTINATION ${package_directory}
                              PATH_VARS bundled_directory source_directory importer_directory)
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES ${PROJECT_BINARY_DIR}/weft-config.cmake ${PROJECT_BINARY_DIR}/weft-config-version.cmake
              cmake/weft-compiled.cmake cmake/weft-compiler.cmake cmake/weft-cuda.cmake cmake/weft-import.cmake
              cmake/weft-isolate.cmake cmake/weft-parts.cmake cmake/weft-portable.cmake
        DESTINATION ${package_directory})

# pkg-config cannot ask which compiler will be used, so its file has the flags for the one that installed weft.
set(pkgconfig_directory ${CMAKE_INSTALL_DATADIR}/pkgconfig)
file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
cmake_path(APPEND pkgconfig_includedir "\${prefix}" ${CMAKE_INSTALL_INCLUDEDIR})
set(pkgconfig_flags ${header_directories})
list(REMOVE_ITEM pkgconfig_flags ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
if(fetched)
  list(APPEND pkgconfig_flags "\${includedir}/weft-dependencies")
endif()
list(TRANSFORM pkgconfig_flags PREPEND -I)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  list(APPEND pkgconfig_flags ${gcc_limits})
elseif(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  list(APPEND pkgconfig_flags ${clang_limits})
endif()
_weft_flags_against_faults(against_faults)
list(APPEND pkgconfig_flags ${against_faults})
list(JOIN pkgconfig_flags " " pkgconfig_flags)
configure_file(cmake/weft.pc.in weft.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/weft.pc DESTINATION ${pkgconfig_directory})
