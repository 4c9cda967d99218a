// The part of a session that depends on neither the graph nor the instruction set.
#include <weft/core/detail/shape_text.ipp>
#include <weft/detail/cpu/back_end.ipp>
#include <weft/detail/exec/call_steps.ipp>
#include <weft/detail/exec/engine.ipp>
#include <weft/detail/exec/extent_values.ipp>
#include <weft/runtime/detail/explain.ipp>
#include <weft/runtime/detail/tensor_memory.ipp>
