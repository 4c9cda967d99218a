# test/files/pretrained.cpp runs the same models at tiny sizes.
foreach(name fill_mask generate)
  weft_add_program(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE weft::io weft::tokenizers)
endforeach()

weft_add_program(weft_pretrained ${PROJECT_SOURCE_DIR}/bench/pretrained.cpp)
target_link_libraries(weft_pretrained PRIVATE weft::io weft::tokenizers)
