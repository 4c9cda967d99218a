# Built only by name. A build of only some workloads, such as the linter's, has only one size.
find_package(Eigen3 3.4 QUIET NO_MODULE)
if(NOT Eigen3_FOUND)
  return()
endif()

weft_add_program(weft_small main.cpp models.cpp eigen.cpp)
set_target_properties(weft_small PROPERTIES EXCLUDE_FROM_ALL ON)
target_link_libraries(weft_small PRIVATE Eigen3::Eigen)
target_compile_definitions(weft_small PRIVATE NDEBUG "UNITS=$<IF:$<BOOL:${WEFT_BENCH_ONLY}>,16,4$<COMMA>12$<COMMA>16$<COMMA>32$<COMMA>64>")
set(eigen_options -O3 "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized;-Wno-array-bounds>")
set_source_files_properties(eigen.cpp PROPERTIES COMPILE_OPTIONS "${eigen_options}")
