# With WEFT_LINT, Clang 19 runs clang-tidy's checks on each file as it compiles it. test/project/lint.py reports them.
set(source ${PROJECT_SOURCE_DIR}/test/project/lint_plugin.cpp)
set(checks ${PROJECT_SOURCE_DIR}/.clang-tidy)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source} ${checks})

file(REAL_PATH ${CMAKE_CXX_COMPILER} compiler)
cmake_path(SET llvm NORMALIZE ${compiler}/../..)
file(GLOB modules ${llvm}lib/libclangTidy*Module.a)
file(GLOB clang_library ${llvm}lib/libclang-cpp.so.*)
if(NOT modules OR NOT EXISTS ${llvm}include/llvm/Support)
  message(FATAL_ERROR "WEFT_LINT needs Clang with its libraries and headers: libclang-19-dev and llvm-19-dev")
endif()

# Other checks give the plugin another name, and so every file is compiled again.
file(SHA1 ${source} source_hash)
file(SHA1 ${checks} checks_hash)
string(SHA1 hash ${source_hash}${checks_hash})
set(plugin ${PROJECT_BINARY_DIR}/lint_${hash}.so)
if(NOT EXISTS ${plugin})
  execute_process(
    COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -DNDEBUG -isystem ${llvm}include -fPIC -shared ${source} -o ${plugin}
            -Wl,-Bsymbolic,--no-undefined,--whole-archive ${modules} -Wl,--no-whole-archive -L${llvm}lib
            -lclangTidyUtils -lclangTidy -lclangIncludeCleaner ${clang_library} -lLLVM
    COMMAND_ERROR_IS_FATAL ANY)
endif()
add_compile_options(-fplugin=${plugin})

# Never built. It gives lint.py the flags for the plugin itself.
add_library(lint_plugin OBJECT EXCLUDE_FROM_ALL ${source})
target_compile_features(lint_plugin PRIVATE cxx_std_20)
target_include_directories(lint_plugin SYSTEM PRIVATE ${llvm}include)
