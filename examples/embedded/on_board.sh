#!/usr/bin/env bash
# Builds a program for a Cortex-M4, runs it under qemu, and reports its memory. Arguments: its source, and the file to build.
set -euo pipefail
here=$(dirname "$0")
source "$here/../../cmake/packages.sh"
link_headers "$2.include" boost

arm-none-eabi-g++ -std=c++20 -Os -mcpu=cortex-m4 -mfloat-abi=hard -fno-exceptions -fno-rtti -fconstexpr-ops-limit=4000000000 \
  -Wall -Wextra -Werror -Wno-psabi -I"$here/../../include" -isystem "$2.include" \
  -ffunction-sections -fdata-sections -Wl,--gc-sections -nostartfiles --specs=nano.specs -T "$here/board.ld" \
  "$1" "$here/board.cpp" -o "$2"
qemu-system-arm -machine mps2-an386 -display none -monitor none -serial none -semihosting -kernel "$2" 2>&1
arm-none-eabi-size "$2" | awk 'NR == 2 { print "flash: " $1 + $2 " bytes\nRAM without the stack: " $2 + $3 " bytes" }'
