// A model's config.json, as sizes.py writes it.
#pragma once

struct model_sizes {
  static constexpr int words = 49152;
  static constexpr int context = 8192;
  static constexpr int layers = 30;
  static constexpr int width = 576;
  static constexpr int inner = 1536;
  static constexpr int heads = 9;
  static constexpr int key_heads = 3;
  static constexpr int depth = 64;
  static constexpr bool tied_words = true;
  static constexpr bool biased_heads = false;
  static constexpr bool biased_output = false;
  static constexpr bool biased_mlp = false;
  static constexpr double epsilon = 1e-05;
  static constexpr double rope_base = 100000.0;
  static constexpr double rope_factor = 1.0;
  static constexpr double rope_context = 0.0;
  static constexpr double rope_few_turns = 1.0;
  static constexpr double rope_many_turns = 4.0;
};
