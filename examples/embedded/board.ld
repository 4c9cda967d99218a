/* The memory of a small Cortex-M4, at the addresses of Arm's MPS2 board. There is no heap. */
MEMORY {
  flash (rx) : ORIGIN = 0x00000000, LENGTH = 256K
  ram (rw) : ORIGIN = 0x20000000, LENGTH = 64K
}
ENTRY(reset)

SECTIONS {
  .text : {
    KEEP(*(.vectors))
    *(.text* .rodata* .ARM.extab*)
    . = ALIGN(4);
    constructors_start = .;
    KEEP(*(SORT(.init_array*)))
    constructors_end = .;
  } > flash
  .ARM.exidx : { *(.ARM.exidx*) } > flash
  .data : ALIGN(4) { data_start = .; *(.data*) . = ALIGN(4); data_end = .; } > ram AT > flash
  data_in_flash = LOADADDR(.data);
  .bss (NOLOAD) : ALIGN(4) { zeros_start = .; *(.bss* COMMON) . = ALIGN(4); zeros_end = .; } > ram
  stack_top = ORIGIN(ram) + LENGTH(ram);
}
