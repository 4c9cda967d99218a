// Three models take five steps under the layout LAYOUT. They must agree with TensorFlow, and with the one process that
// has left its results in the working directory.
#include <map>

#include "ranks.hpp"
#include "systems/mesh/bert_head.hpp"
#include "systems/mesh/transformer.hpp"
#include "systems/twins.hpp"

using namespace systems;
using namespace leaves;

namespace layouts {
using none = mesh::layout<>;
using batch = mesh::parsed_layout<"all:2", "batch:all">;
using length = mesh::parsed_layout<"all:2", "length:all">;
using grid = mesh::parsed_layout<"rows:2;columns:2", "batch:rows;vocabulary:columns;inner:columns;heads:columns">;
}  // namespace layouts

using tested = layouts::LAYOUT;

namespace {

constexpr double tolerance = 1e-4;

std::string file_of(const std::string& model, const char* what, const char* layout) {
  return model + '_' + what + '_' + layout + ".safetensors";
}

std::string layout_file(const std::string& model, const char* what) {
  return file_of(model, what, DOCTEST_TOSTR(LAYOUT));
}

// TensorFlow's first weights, and slots of zeros.
std::string first_weights(const recorded_case& recorded, const std::string& model) {
  std::map<std::string, recorded_array> arrays = recorded.all();
  for (const auto& [name, array] : recorded.all())
    arrays[name + "/velocity"] = {array.sizes, std::vector<double>(array.items.size())};
  if (this_rank() == 0) std::ofstream(layout_file(model, "first")) << restored_weights::as_safetensors(arrays);
  the_world().barrier();
  return layout_file(model, "first");
}

std::map<std::string, recorded_array> arrays_in(const std::string& path) {
  const detail::input_file file(path, "test");
  std::map<std::string, recorded_array> arrays;
  for (const auto& [name, array] : detail::safetensors_contents(file).arrays) {
    recorded_array& converted = arrays[name] = {array.header.sizes, std::vector<double>(array.header.count())};
    detail::convert(array.read().value, detail::dtype::float64, converted.items.data());
  }
  return arrays;
}

void expect_as_one_process(const std::string& model, const char* what) {
  if (tested::ranks == 1) return;
  const auto actual = arrays_in(layout_file(model, what)), expected = arrays_in(file_of(model, what, "none"));
  REQUIRE(actual.size() == expected.size());
  for (const auto& [name, array] : expected) {
    CHECK(actual.at(name).sizes == array.sizes);
    CHECK(values(actual.at(name).items) == values(array.items, tolerance));
  }
}

void expect_weights(const recorded_case& recorded, const std::string& model) {
  const auto actual = arrays_in(layout_file(model, "last"));
  std::size_t compared = 0;
  for (const auto& [name, array] : actual) {
    if (!name.ends_with("/velocity")) recorded.expect("after/" + name, array), ++compared;
  }
  CHECK(2 * compared == actual.size());
  expect_as_one_process(model, "last");
  expect_as_one_process(model, "results");
}

constexpr auto training_run(auto logits, auto loss) {
  return fetch(logits, loss, mesh_momentum_step(loss, 0.1_k, 0.9_k));
}

// Gives the logits after five steps.
template <class... Fed> auto trained(const std::string& model, auto run, Fed... fed) {
  const recorded_case recorded("systems_mesh", model, tolerance);
  tested_session session({.threads = 1});
  mesh::restore(session, variables(run), first_weights(recorded, model));
  const auto step = [&] { return session.run(run, (fed = recorded.tensor_like(fed, leaf_name<Fed>))...); };
  for (int number = 0; number < 5; ++number) step();
  mesh::save(session, layout_file(model, "last"));
  const auto [logits, loss, _] = step();
  recorded.expect("result/1", loss);
  if (this_rank() == 0) {
    io::save_safetensors(layout_file(model, "results"), {{"logits", logits}, {"loss", loss}});
    expect_weights(recorded, model);
  }
  return logits;
}

template <int Batch, int Length, int Words> struct sized {
  static constexpr auto batch = dim<"batch", Batch>;
  static constexpr auto length = dim<"length", Length>;
  static constexpr auto memory = dim<"memory", Length>;
  static constexpr auto vocabulary = dim<"vocabulary", Words>;
  static constexpr auto model = dim<"model", 4>;
  static constexpr auto inner = dim<"inner", 6>;
  static constexpr auto heads = dim<"heads", 2>;
  static constexpr auto depth = dim<"depth", 2>;
  static constexpr auto masked = dim<"masked", 2>;
  static constexpr int layers = 1;
};

constexpr auto translation_run() {
  using model = mesh_transformer<sized<2, 6, 128>, tested>;
  const auto targets = mesh::import_tensor<tested, model::batch, model::length>(i<2, 6>);
  const auto logits = model::logits(targets, mesh::import_tensor<tested, model::batch, model::length>(j<2, 6>));
  return training_run(mesh::export_tensor(logits), model::loss(targets, logits));
}

struct bert : sized<2, 6, 6> {
  static constexpr auto model = dim<"model", 3>;
  static constexpr auto embedding = dim<"embedding", 4>;
};

// How often each collective is listed with so many bytes.
using traffic = std::map<std::pair<std::string, int>, int>;

traffic traffic_in(const std::string& text) {
  traffic counts;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const std::string mark = "collective of 2 ranks: ";
    if (line.find("collective") == std::string::npos) continue;
    const std::size_t name = line.find(mark) + mark.size(), end = line.find(';');
    ++counts[{line.substr(name, end - name), std::stoi(line.substr(end + 1))}];
  }
  return counts;
}

}  // namespace

TEST_CASE("mesh_transformer_and_image_transformer") {
  const auto words = trained("translator", translation_run(), i<2, 6>, j<2, 6>);
  CHECK(has_shape<shape<2, 6, 128>>(words));
  recorded_case("systems_mesh", "translator", tolerance).expect("result/0", words);

  using model = mesh_transformer<sized<8, 192, 256>, tested>;
  constexpr auto levels = mesh::import_tensor<tested, model::batch, model::length>(layers::flatten(i<8, 8, 8, 3>));
  constexpr auto logits =
      model::image_logits<24, dim<"classes", 3>>(levels, mesh::import_tensor<tested, model::batch>(j<8>));
  constexpr auto run = training_run(reshape<8, 8, 8, 3, 256>(mesh::export_tensor(logits)), model::loss(levels, logits));
  const auto all = trained("images", run, i<8, 8, 8, 3>, j<8>);
  CHECK(has_shape<shape<8, 8, 8, 3, 256>>(all));

  const recorded_case recorded("systems_mesh", "images", tolerance);
  recorded_array of_true_levels{{8, 192}, {}};
  for (const double level : recorded.at("i").items)
    of_true_levels.items.push_back(all.data()[256 * of_true_levels.items.size() + static_cast<std::size_t>(level)]);
  recorded.expect("result/0", of_true_levels);
}

TEST_CASE("mesh_bert_head_and_momentum") {
  const auto per_word = [](auto whole) { return mesh::import_tensor<tested, bert::batch, bert::masked>(whole); };
  const auto logits = mesh_masked_word_logits<bert>(
      mesh::import_tensor<tested, bert::batch, bert::length, bert::model>(x<2, 6, 3>), per_word(i<2, 2>));
  const auto loss = mesh_masked_word_loss<bert>(logits, per_word(j<2, 2>), per_word(y<2, 2>));
  const auto run = training_run(mesh::export_tensor(logits), loss);
  recorded_case("systems_mesh", "bert", tolerance)
      .expect("result/0", trained("bert", run, x<2, 6, 3>, i<2, 2>, j<2, 2>, y<2, 2>));

  SUBCASE("random first weights do not depend on the layout") {
    auto session = initialized(loss);
    mesh::save(session, layout_file("bert", "random"));
    if (this_rank() == 0) expect_as_one_process("bert", "random");
  }

  SUBCASE("the rate is inside the momentum") {
    constexpr auto w = mesh::get_variable<tested, float, bert::length>(scope<"w">, ones_initializer);
    constexpr auto step = mesh_momentum_step(mesh::export_tensor(mesh::reduce_sum(w)), z<>, 0.9_k);
    auto session = initialized(step);
    for (const float rate : {0.1F, 0.01F}) session.run(step, z<> = rate);
    CHECK(flat(session.run(mesh::export_tensor(w))) == all_equal_to(0.8, 6, 1e-6));
  }
}

TEST_CASE("explain lists the collectives that the layout calls for") {
  constexpr bool is_grid = std::is_same_v<tested, layouts::grid>;
  constexpr int real = 4, model = 4, length = 6, columns = is_grid ? 2 : 1;
  constexpr int activations = length * model * real;  // of a rank's one sequence
  constexpr int projection = model * 2 / columns * 2 * real;
  traffic expected;
  const auto sums = [&](int count, int bytes) { expected[{"all_reduce_sum", bytes}] += count; };
  if constexpr (tested::ranks > 1) {
    // Along the split batch or length: the loss, and the gradient of each weight that lacks that dimension.
    sums(1, real);
    sums(3, 128 / columns * model * real);    // two embeddings and the logits
    sums(3 * 2, projection);                  // the queries and outputs of three attentions
    sums(2 * 2, model * 6 / columns * real);  // two feed-forward layers
    sums(7 * 2, model * real);                // seven norms
    expected[{"all_gather", 128 / columns * length * real}] += 1;
  }
  if constexpr (std::is_same_v<tested, layouts::length>) {
    // Each attention gathers its source, and sums the gradients of its keys and values. One position's words pass to
    // the next rank.
    expected[{"all_gather", activations}] += 3;
    sums(3 * 2, 2 * activations);
    expected[{"shift", 2 * model * real}] += 2;
  } else if constexpr (tested::ranks > 1) {
    sums(2, length * model * real);  // the embeddings of places
    sums(3 * 2, projection);         // the keys and values
  }
  if constexpr (is_grid) {
    // Along the columns, forwards: two embeddings, three attentions and two feed-forward layers. Backwards: the inputs
    // of those five layers, the encoder's result and the input of the logits.
    sums(7 + 7, activations);
    expected[{"all_reduce_max", 2 * length * real}] += 1;  // with marks for NaN
    sums(2, length * real);                                // the softmax's total, and the label's logit
    expected[{"all_gather", 2 * 128 / columns * length * real}] += 1;
  }
  const std::string text = explain(translation_run());
  CHECK_MESSAGE(traffic_in(text) == expected, text);
}
