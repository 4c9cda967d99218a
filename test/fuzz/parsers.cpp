// It also shows that all opt-in headers go together.
#include "parsers.hpp"

#include <weft/data.hpp>
#include <weft/dlpack.hpp>
#include <weft/io.hpp>
#include <weft/summary.hpp>
#include <weft/tokenizers.hpp>

namespace {

namespace data = weft::data;
namespace detail = weft::detail;
using weft::tensor;

constexpr auto rows = weft::dim<"rows", weft::up_to<1000>>;
constexpr auto columns = weft::dim<"columns", weft::up_to<1000>>;
const detail::origin from{"fuzz", "input"};

detail::input_file file_of(std::string_view bytes) { return {from, bytes}; }

template <class Act> void allowing_errors(Act act) try { act(); } catch (const weft::error&) {
  return;
}

void convert_to_each_type(const detail::foreign_array& array) {
  for (const detail::dtype_traits& row : detail::dtypes) {
    const detail::dtype type = row.kind;
    if (type == detail::dtype::nothing) continue;
    if (!detail::type_problem(array.type, type, true).empty() || !detail::range_problem(array, type).empty()) continue;
    detail::convert(array, type, detail::allocate(array.count() * detail::size_of(type)).get());
  }
}

void npy(std::string_view bytes) { convert_to_each_type(detail::parse_npy(file_of(bytes)).read().value); }

void npz(std::string_view bytes) {
  const detail::input_file file = file_of(bytes);
  const detail::npz_reader archive(file);
  for (const weft::io::array_info& array : archive.list()) {
    allowing_errors([&] { (void)archive.load<tensor<float, rows>>(array.name, weft::io::rounded); });
    allowing_errors([&] { (void)archive.load<tensor<std::int32_t, rows, columns>>(array.name, weft::io::rounded); });
  }
}

void safetensors(std::string_view bytes) {
  const detail::input_file file = file_of(bytes);
  for (const auto& [name, array] : detail::safetensors_contents(file).arrays) {
    if (array.header.type.is_known()) convert_to_each_type(array.read().value);
  }
}

void shard_index(std::string_view bytes) { detail::read_shard_index(file_of(bytes)); }

void checkpoint(std::string_view bytes) {
  detail::exec::session_state state;
  const detail::checkpoint_contents saved(file_of(bytes), detail::none);
  detail::restoration(state, saved, {detail::none, weft::io::rounded}).restore_under("");
}

// The input is the index. The checksums of its blocks are passed over, or no change would reach the entries.
void tensorflow_index(std::string_view bytes) try {
  const std::vector<detail::table_block> blocks = detail::blocks_of_table(bytes, from);
  const std::string prefix = bytes.find("OBJECT_GRAPH") == bytes.npos ? "sharded/model" : "objects/ckpt";
  const auto bundle = detail::bundle_of(blocks, from, [&](const std::string& suffix) {
    return detail::input_file(FILES_FOLDER "/tensorflow/" + prefix + suffix, "fuzz");
  });
  for (const auto& array : bundle->arrays) {
    if (array.second.type.is_known()) allowing_errors([&] { convert_to_each_type(bundle->read(array.first).value); });
  }
} catch (const protozero::exception& problem) {
  from.fail(problem.what());
}

void tensorflow_objects(std::string_view bytes) try {
  detail::variable_names_in(bytes);
} catch (const protozero::exception& problem) {
  from.fail(problem.what());
}

void tensorflow_list(std::string_view bytes) { detail::latest_checkpoint_in(bytes, from); }

void idx(std::string_view bytes) {
  allowing_errors([&] { detail::parse_idx<tensor<std::int32_t, rows>>(file_of(bytes), weft::io::rounded); });
  detail::parse_idx<tensor<float, rows, columns>>(file_of(bytes), weft::io::rounded);
}

template <class Reader> void read_all(std::string_view bytes) {
  const detail::input_file file = file_of(bytes);
  for (Reader reader(file); reader.next();) {
  }
}

void example(std::string_view bytes) {
  const auto record = data::example::parse(bytes);
  if (data::example::parse(record.serialized()).serialized() != record.serialized()) std::abort();
  allowing_errors([&] { (void)record.get<std::int32_t, rows>("ids"); });
  (void)record.get<float, rows, 3>("m");
}

void image(std::string_view bytes) {
  allowing_errors([&] { data::decode_image<rows, columns, 1>(bytes); });
  allowing_errors([&] { data::decode_image<rows, columns, 2>(bytes); });
  allowing_errors([&] { data::decode_image<rows, columns, 4>(bytes); });
  data::decode_image<rows, columns, 3>(bytes);
}

void raw_image(std::string_view bytes) {
  allowing_errors([&] { data::decode_raw_image<std::int32_t, rows, columns>(bytes); });
  image(bytes);
}

void wav(std::string_view bytes) { data::decode_wav<rows, columns>(bytes); }

// The input is the vocabulary, and the text too.
void word_piece(std::string_view bytes) {
  const auto tokenizer = weft::tokenizers::word_piece::parse("[UNK]\n" + std::string(bytes));
  (void)tokenizer.decode(tokenizer.encode(bytes));
}

// The input is each of the two files, and the text.
void byte_pairs(std::string_view bytes) {
  using weft::tokenizers::byte_pairs;
  static const std::string tokens = data::read_file(FILES_FOLDER "/fixtures/pairs/vocab.json");
  static const byte_pairs known = byte_pairs::parse(tokens, data::read_file(FILES_FOLDER "/fixtures/pairs/merges.txt"));
  allowing_errors([&] { (void)byte_pairs::parse(bytes, "").encode("a"); });
  if (bytes.starts_with('#')) allowing_errors([&] { (void)byte_pairs::parse(tokens, bytes).encode(bytes); });
  if (known.decode(known.encode(bytes)) != bytes) std::abort();
}

// The input is the file, and its start the text.
void tokenizer_json(std::string_view bytes) {
  const auto tokenizer = weft::tokenizers::tokenizer::parse(bytes);
  const std::string text = "  It's <s>é\u0323 東京[MASK] 🙂12\n" + std::string(bytes.substr(0, 64));
  const auto ids = tokenizer.with_template(tokenizer.encode(text));
  weft::tokenizers::decode_stream stream(tokenizer);
  std::string streamed;
  for (const std::int32_t id : ids) streamed += stream.step(id);
  for (const std::string& decoded : {tokenizer.decode(ids), streamed + stream.finish()}) {
    if (detail::valid_utf8_bytes(decoded) != decoded.size()) std::abort();
  }
}

}  // namespace

const std::map<std::string, parser>& parsers() {
  static const std::map<std::string, parser> all{
      {"npy", {&npy, "fixtures/m_[12]_F_big.npy"}},
      {"npz", {&npz, "fixtures/[cmr]*.npz"}},
      {"safetensors", {&safetensors, "fixtures/[fk]*.safetensors"}},
      {"shard_index", {&shard_index, "fixtures/shards/*.json"}},
      {"checkpoint", {&checkpoint, "released/*.safetensors"}},
      {"tensorflow_index", {&tensorflow_index, "tensorflow/*/*.index"}},
      {"tensorflow_objects", {&tensorflow_objects, "tensorflow/objects/*.data-*"}},
      {"tensorflow_list", {&tensorflow_list, "tensorflow/optimizers/checkpoint"}},
      {"idx", {&idx, "fixtures/*.idx*"}},
      {"cifar", {&read_all<detail::cifar_reader<10>>, "fixtures/cifar*"}},
      {"tfrecord", {&read_all<detail::record_reader>, "fixtures/*.tfrecord"}},
      {"example", {&example, "fixtures/*.pb"}},
      {"image", {&image, "fixtures/*.[jp][pn]g"}},
      {"raw_image", {&raw_image, "images/*.[bgjpw]*"}},
      {"wav", {&wav, "fixtures/*.wav"}},
      {"word_piece", {&word_piece, "fixtures/vocab.txt"}},
      {"byte_pairs", {&byte_pairs, "fixtures/pairs/*"}},
      {"tokenizer_json", {&tokenizer_json, "tokenizers/*.tokenizer.json"}},
  };
  return all;
}
