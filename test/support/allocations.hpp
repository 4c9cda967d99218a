#pragma once

// Heap allocations by all threads and libraries of this process.
long allocations_so_far();
