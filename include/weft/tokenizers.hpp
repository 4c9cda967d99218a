/// @file
/// Text to token ids, and back. The CMake target is `weft::tokenizers`.
#pragma once

#pragma push_macro("I")  // see weft.hpp
#undef I

#include <weft/tokenizers/byte_pairs.hpp>
#include <weft/tokenizers/decode_stream.hpp>
#include <weft/tokenizers/tokenizer.hpp>
#include <weft/tokenizers/word_piece.hpp>

#pragma pop_macro("I")
