// The part of a session that depends on neither the graph nor the instruction set.
#include <weft/runtime/call_steps.ipp>
#include <weft/runtime/cpu_back_end.ipp>
#include <weft/runtime/engine.ipp>
#include <weft/runtime/explain.ipp>
#include <weft/runtime/extent_values.ipp>
#include <weft/runtime/tensor_memory.ipp>
