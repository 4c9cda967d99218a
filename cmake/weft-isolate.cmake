# The build step of weft_add_portable. Makes one object of each instruction set's, and writes dispatch.cpp.
#
# An inline function, weft's or the standard library's, has one name in every file, and the linker would keep any one copy,
# perhaps with AVX-512. So in each object all symbols become local, but for three kinds:
# - a function that is not inline gets a new name. Its own goes to a jump through a table, in dispatch.cpp;
# - an inline variable that can be written stays one variable in the whole program;
# - so does a type's information, by which exceptions are caught.
# The constructors of globals move to sections that only dispatch.cpp knows.
cmake_minimum_required(VERSION 3.22)

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# Sets `result` to the lines of what objdump says that match.
function(dump result object option pattern)
  run("${OBJDUMP}" ${option} "${object}" OUTPUT_FILE "${object}.txt")
  file(STRINGS "${object}.txt" lines REGEX "${pattern}")
  file(REMOVE "${object}.txt")
  set(${result} "${lines}" PARENT_SCOPE)
endfunction()

# Sets `functions`, the `hidden` ones among them, and the `shared` variables.
function(read_symbols object)
  dump(functions "${object}" --syms "^[0-9a-f]+ g..... ?F ")
  list(TRANSFORM functions REPLACE "^.*\t[0-9a-f]+ " "")
  set(hidden ${functions})
  list(FILTER hidden INCLUDE REGEX "^\\.hidden ")
  dump(shared "${object}" --syms "^[0-9a-f]+  w.....( \\.[lt]?(bss|data)|.* _ZT[IS])")
  list(FILTER shared EXCLUDE REGEX " \\.data\\.rel\\.ro[^ ]* (\\.[a-z]+ )?([^_.]|_[^Z]|_Z[^T]|_ZT[^IS])")
  list(FILTER shared EXCLUDE REGEX "\\*UND\\*|F \\.text")
  dump(common "${object}" --syms " \\*COM\\*")  # as AddressSanitizer has
  list(APPEND shared ${common})
  foreach(names functions hidden shared)
    list(TRANSFORM ${names} REPLACE "^.* " "")
    list(SORT ${names})
    set(${names} "${${names}}" PARENT_SCOPE)
  endforeach()
endfunction()

# Sets `sections` to those with the user's constructors, in the order in which they run. Priorities up to 100 are the
# compiler's own, as a sanitizer's.
function(read_constructors object)
  set(users "_array(\\.0*(10[1-9]|1[1-9][0-9]|[2-9][0-9][0-9]|[1-9][0-9][0-9][0-9]+))? ")
  dump(destructors "${object}" --section-headers " \\.fini${users}")
  if(destructors)
    message(FATAL_ERROR "weft_add_portable: a file has __attribute__((destructor)); use the destructor of a global")
  endif()
  dump(found "${object}" --section-headers " \\.init${users}")
  list(TRANSFORM found REPLACE "^ *[0-9]+ ([^ ]+) .*" "\\1")
  list(REMOVE_DUPLICATES found)
  list(SORT found COMPARE NATURAL)
  if(.init_array IN_LIST found)
    list(POP_FRONT found)
    list(APPEND found .init_array)
  endif()
  set(sections "${found}" PARENT_SCOPE)
endfunction()

# Writes <set>.o, sets `functions` and `hidden`, and appends to `declarations` and `builds`.
function(isolate set)
  set(object "${FOLDER}/${set}.o")
  string(REPLACE "|" ";" objects "${OBJECTS_${set}}")
  run("${LINKER}" -r -o "${object}.all" ${objects})
  read_symbols("${object}.all")
  read_constructors("${object}.all")
  if(NOT functions)
    message(FATAL_ERROR "weft_add_portable: the files define no function that another file could call")
  endif()

  set(renamed "")
  set(kept ${shared})
  set(addresses "")
  foreach(function IN LISTS functions)
    list(LENGTH kept number)
    list(APPEND kept ${function}.${NAME}_${set})
    string(APPEND renamed "${function} ${function}.${NAME}_${set}\n")
    string(APPEND declarations "LOCAL void ${set}_${number}() __asm__(\"${function}.${NAME}_${set}\");\n")
    string(APPEND addresses "${set}_${number}, ")
  endforeach()
  set(moves "")
  set(lists "")
  foreach(section IN LISTS sections)
    string(MAKE_C_IDENTIFIER ${NAME}_${set}${section} moved)
    list(APPEND moves --rename-section ${section}=${moved})
    string(APPEND declarations "LOCAL extern const any_function __start_${moved}[];\nLOCAL extern const any_function __stop_${moved}[];\n")
    string(APPEND lists "{__start_${moved}, __stop_${moved}}, ")
  endforeach()
  string(APPEND declarations "static constexpr any_function ${set}_functions[] = {${addresses}};\n"
                             "static constexpr constructor_list ${set}_constructors[] = {${lists}{nullptr, nullptr}};\n")
  string(APPEND builds "{\"${set}\", ${set}_functions, ${set}_constructors}, ")

  list(JOIN kept "\n" kept)
  file(WRITE "${object}.kept" "${kept}\n")
  file(WRITE "${object}.renamed" "${renamed}")
  run("${OBJCOPY}" --remove-section=.group "--redefine-syms=${object}.renamed" ${moves} "${object}.all")
  run("${OBJCOPY}" "--keep-global-symbols=${object}.kept" "${object}.all" "${object}")
  file(REMOVE "${object}.all" "${object}.kept" "${object}.renamed")
  foreach(result functions hidden declarations builds)
    set(${result} "${${result}}" PARENT_SCOPE)
  endforeach()
endfunction()

file(MAKE_DIRECTORY "${FOLDER}")
string(REPLACE "|" ";" SETS "${SETS}")
foreach(set IN LISTS SETS)
  isolate(${set})
  if(DEFINED first_functions AND NOT functions STREQUAL first_functions)
    message(FATAL_ERROR "weft_add_portable: the files must define the same functions for each instruction set; make the "
                        "others static. For ${set} they are ${functions}, and before that ${first_functions}.")
  endif()
  set(first_functions "${functions}")
endforeach()

set(offset 0)
foreach(function IN LISTS functions)
  if(function IN_LIST hidden)
    string(APPEND jumps ".hidden ${function}\n")
  endif()
  string(APPEND jumps ".globl ${function}\n.type ${function}, @function\n${function}:\n"
                      "  endbr64\n  jmp *${NAME}_entries+${offset}(%rip)\n.size ${function}, .-${function}\n")
  string(APPEND refusals "refuse, ")
  math(EXPR offset "${offset} + 8")
endforeach()

file(WRITE "${FOLDER}/dispatch.cpp" "// Written by weft_add_portable.
// NOLINTBEGIN
#include <weft/detail/cpu/dispatch.hpp>

using namespace weft::detail::cpu_backend;
#define LOCAL WEFT_DETAIL_LOCAL

extern \"C\" {
${declarations}}

static constexpr portable_build builds[] = {${builds}};
static constinit dispatcher choice(builds);
static void refuse() { choice.refuse(); }

extern \"C\" {
LOCAL __attribute__((used)) any_function ${NAME}_entries[] = {${refusals}};
}

// Before the constructors of other files' globals, which may call these functions.
__attribute__((constructor(101))) static void choose() { choice.choose(${NAME}_entries); }
__attribute__((constructor)) static void construct_globals() { choice.construct_globals(); }

__asm__(R\"(.pushsection .text
${jumps}.popsection)\");
// NOLINTEND
")
