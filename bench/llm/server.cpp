// The chat example's model, for __main__.py. It answers each line of JSON on its input with one on its output, as
// llama_cpp_side.py does.
#include <chrono>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <weft/tokenizers.hpp>

#include "../../examples/chat/decoder.hpp"
#include "model_sizes.hpp"

namespace {

using nlohmann::json;
using decoder = llama::decoder<model_sizes, llama::WEIGHTS>;

// Each command reads the ids after the first `kept` tokens, all at once or one by one.
json answer(decoder& model, const json& request) {
  const std::string command = request[0];
  model.forget_after(request[1]);
  const std::vector<std::int32_t> ids = request[2];
  const auto start = std::chrono::steady_clock::now();
  if (command == "prompt") {
    model.read(ids);
  } else if (command == "decode") {
    for (const std::int32_t& id : ids) model.read({&id, 1});
  } else {
    std::ofstream file(request[3].get<std::string>(), std::ios::binary);
    for (const std::int32_t& id : ids)
      file.write(reinterpret_cast<const char*>(model.read({&id, 1}).data()), sizeof(float) * model_sizes::words);
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::filesystem::path folder = argv[1];
  const weft::tokenizers::tokenizer tokenizer(folder / "tokenizer.json");  // the peer's memory has its own too
  decoder model(folder, llama::saved_by::transformers);
  for (std::string line; std::getline(std::cin, line);) {
    const json request = json::parse(line);
    std::cout << (request[0] == "interpreter_bytes" ? json(0) : answer(model, request)) << '\n' << std::flush;
  }
}
