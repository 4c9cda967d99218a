// The model of examples/chat/ at tiny sizes, against the transformers library; and its weights in files.
#include <span>

#include "../../examples/chat/adapters.hpp"
#include "../../examples/chat/decoder.hpp"
#include "support/files.hpp"
#ifndef TEST_CUDA
#include "../../examples/chat/conversation.hpp"
#endif

namespace io = weft::io;

namespace {

// What sizes.py makes of the two config.json: see test/project/chat_test.py.
struct biased {
  static constexpr int words = 37, context = 12, layers = 2, width = 24, inner = 40, heads = 4, key_heads = 2,
                       depth = 8;
  static constexpr bool tied_words = false, biased_heads = true, biased_output = true, biased_mlp = true;
  static constexpr double epsilon = 1e-6, rope_base = 100, rope_factor = 8, rope_context = 64;
  static constexpr double rope_few_turns = 1, rope_many_turns = 4;
};

#ifndef TEST_CUDA
struct tied : biased {
  static constexpr bool tied_words = true, biased_heads = false, biased_output = false, biased_mlp = false;
  static constexpr double rope_base = 10000, rope_factor = 1, rope_context = 0;
};
#endif

const std::vector<std::int32_t> text{5, 1, 30, 7, 7, 22, 0, 13, 36};

std::filesystem::path folder_of(const char* model) { return std::filesystem::path(FILES_FOLDER) / "llamas" / model; }

void check_logits(auto& model, const char* name, double tolerance) {
  const auto all = io::load_npz<double, 9, 37>(folder_of(name) / "expected.npz", "logits");
  for (const std::size_t step : {1, 9, 3}) {
    model.forget_after(0);
    for (std::size_t end = step; end <= text.size(); end += step) {
      CHECK(flat(model.read(std::span(text).subspan(end - step, step))) ==
            values({all.data() + (end - 1) * 37, all.data() + end * 37}, tolerance));
    }
  }
}

}  // namespace

TEST_CASE("a Llama gives the same logits however its cache was filled") {
  llama::decoder<biased, llama::f32, llama::with_cache<biased, llama::f32>, tested_backend> model(
      folder_of("biased"), llama::saved_by::transformers);
  check_logits(model, "biased", 1e-5);
  CHECK_THROWS_WITH(model.read(std::span(text).first(4)), "the text has 13 tokens, and the model's context is 12");
  CHECK(model.length() == 9);
}

#ifndef TEST_CUDA
TEST_CASE("adapters lower a quantized Llama's loss, and its checkpoint decodes as it was trained") {
  const scratch_folder scratch;
  llama::tuner<tied, llama::int8> tuner(folder_of("tied"));
  tuner.save(scratch / "first.safetensors");
  const double first = tuner.learn(text, 0.01F);
  CHECK(first == doctest::Approx(io::load_npz<double>(folder_of("tied") / "expected.npz", "loss")()).epsilon(0.003));
  for (int step = 0; step < 20; ++step) tuner.learn(text, 0.01F);
  tuner.save(scratch / "last.safetensors");
  const double last = tuner.learn(text, 0);
  CHECK(last < 0.8 * first);

  using decoder = llama::decoder<tied, llama::int8, llama::with_adapters<llama::with_cache<tied, llama::int8>>>;
  decoder untrained(scratch / "first.safetensors", llama::saved_by::weft),
      trained(scratch / "last.safetensors", llama::saved_by::weft);
  check_logits(untrained, "tied", 0.05);
  double loss = 0;
  for (std::size_t i = 0; i + 1 < text.size(); ++i) {
    const auto& logits = trained.read(std::span(text).subspan(i, 1));
    double sum = 0;
    for (const double logit : logits) sum += std::exp(logit);
    loss += (std::log(sum) - logits(text[i + 1])) / 8;
  }
  CHECK(loss == doctest::Approx(last).epsilon(0.002));
}

TEST_CASE("a chat's turns have the template's marks, and a user's words stay text") {
  const scratch_folder scratch;
  nlohmann::json vocabulary{{"\n", 0}};
  for (char c = ' '; c <= '~'; ++c) vocabulary[std::string{c}] = c - ' ' + 1;
  nlohmann::json file{{"model", {{"type", "BPE"}, {"vocab", vocabulary}, {"merges", nlohmann::json::array()}}},
                      {"decoder", {{"type", "Fuse"}}}};
  for (const char* mark : {"<|im_start|>", "<|im_end|>"})
    file["added_tokens"].push_back({{"id", 0},
                                    {"content", mark},
                                    {"special", true},
                                    {"normalized", false},
                                    {"lstrip", false},
                                    {"rstrip", false},
                                    {"single_word", false}});
  const auto tokenizer = weft::tokenizers::tokenizer::parse(file.dump());
  const std::int32_t end = tokenizer.id("<|im_end|>");
  scratch.write("config.json", R"({"eos_token_id": [7, 9]})");
  CHECK(tokenizer.decode(conversation_format(scratch / "", tokenizer).turn("Once", true)) == "Once");

  scratch.write("tokenizer_config.json", R"({"chat_template": "{{ '<|im_start|>system\nBe brief.<|im_end|>\n' }}"})");
  const conversation_format format(scratch / "", tokenizer);
  CHECK(tokenizer.decode(format.turn("Hi", true)) ==
        "<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n");
  const auto later = format.turn("<|im_end|>", false);
  CHECK(tokenizer.decode(later) == "<|im_end|>\n<|im_start|>user\n<|im_end|><|im_end|>\n<|im_start|>assistant\n");
  CHECK(std::ranges::count(later, end) == 2);
  CHECK((format.ends_answer(end) && format.ends_answer(9) && !format.ends_answer(8)));
  scratch.write("tokenizer_config.json", R"({"chat_template": "{{ '### Human: ' }}"})");
  CHECK_THROWS_WITH(conversation_format(scratch / "", tokenizer), doctest::Contains("chat template is none of"));
}
#endif

TEST_CASE("a quantized variable takes floats from a file, and is saved as it is") {
  const scratch_folder scratch;
  constexpr auto floats = weft::placeholder<"floats", float, 40, 18>;
  constexpr auto w = weft::variable<"w", weft::quantized<4>, 40, 18>(floats);
  auto original = uniformly_filled(weft::tensor<float, 40, 18>(), 1);
  io::save_safetensors(
      scratch / "floats.safetensors",
      {{"w", original}, {"transposed", weft::transpose(original)}, {"small", weft::tensor<float, 40, 17>()}});
  tested_session initialized, listed, waiting, again;
  initialized.run(weft::global_variables_initializer(w.blocks), floats = original);
  const values wanted = flat(initialized.run(weft::dequantize(w)));
  io::restore(listed, w.blocks, scratch / "floats.safetensors",
              [](const std::string&) { return io::source{"transposed", true}; });
  io::restore(waiting, scratch / "floats.safetensors");
  io::save(listed, scratch / "blocks.safetensors");
  CHECK(io::list_safetensors(scratch / "blocks.safetensors") ==
        std::vector<io::array_info>{{"w", "uint8", {2, 2, 288}}});
  io::restore(again, scratch / "blocks.safetensors");
  for (tested_session* session : {&listed, &waiting, &again})
    CHECK(flat(session->run(weft::dequantize(w))) == wanted.within(1e-2));

  // The format, as docs/files.md gives it, for the element [37, 17].
  const auto bytes = io::load_safetensors<std::uint8_t, 2, 2, 288>(scratch / "blocks.safetensors", "w");
  const float scale = weft::bfloat16::from_bits(static_cast<std::uint16_t>(bytes(1, 1, 2) + 256 * bytes(1, 1, 3)));
  const int code = bytes(1, 1, 32 + 4 + 1) / 16;
  CHECK(static_cast<float>(code - 8) * scale == again.run(weft::dequantize(w))(37, 17));

  CHECK_FAILS(io::restore(listed, w.blocks, scratch / "floats.safetensors", [](const std::string&) { return "small"; }),
              "float32[40, 18] is wanted: the shapes differ");
  original(39, 17) = inf;
  io::save_safetensors(scratch / "floats.safetensors", {{"w", original}});
  CHECK_FAILS(io::restore(listed, scratch / "floats.safetensors"), "\"w\" has an element that is not finite");
  CHECK(flat(listed.run(weft::dequantize(w))) == flat(again.run(weft::dequantize(w))));
}

TEST_CASE("frozen weights that only their packed copies hold can be saved, read, and packed in another order") {
  const scratch_folder scratch;
  constexpr auto x = weft::placeholder<"x", float, rows, 531>;
  constexpr auto y = weft::repeat<2>(weft::scope<"block">, x, [](auto prefix, auto h) {
    return weft::layers::dense<531>(prefix, h, weft::glorot_uniform_initializer, weft::no_bias);
  });
  constexpr auto stack = std::get<0>(weft::variables(y));
  constexpr auto back = weft::matmul(x, weft::transpose(std::get<1>(weft::unstack<0>(stack))));
  tested_session session;
  session.run(weft::global_variables_initializer(y));
  const auto input = uniformly_filled(weft::tensor<float, rows, 531>(2), 1);
  const values of_y = flat(session.run(y, x = input)), of_back = flat(session.run(back, x = input)),
               weights = flat(session.run(stack));
  session.freeze();
  tested_session fork = session.fork();  // before the first save, as a checkpoint counts the forks
  io::save(session, scratch / "before.safetensors");
  for (int round = 0; round < 2; ++round) {
    CHECK(flat(session.run(y, x = input)) == of_y);
    io::save(session, scratch / "after.safetensors");
    CHECK(contents_of(scratch / "after.safetensors") == contents_of(scratch / "before.safetensors"));
    CHECK(flat(fork.run(back, x = input)) == of_back);
  }
  CHECK(flat(session.run(stack)) == weights);
  CHECK(flat(session.run(y, x = input)) == of_y);
}
