// The tokenizers of BERT and GPT-2. The CMake target is weft::tokenizers.
#pragma once

#include <weft/tokenizers/byte_pairs.hpp>
#include <weft/tokenizers/word_piece.hpp>
