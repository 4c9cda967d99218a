// Four ranks save under one layout and restore under another. Files go to the working directory.
#include <weft/io.hpp>
#include <weft/mesh.hpp>

#include "ranks.hpp"
#include "support/files.hpp"

using namespace weft;

namespace {

constexpr auto a = dim<"a", 4>;
constexpr auto b = dim<"b", 8>;
using grid = mesh::layout<mesh::axis<2, b>, mesh::axis<2, a>>;
using line = mesh::layout<mesh::axis<4, b>>;

template <class Layout> struct model {
  static constexpr auto w = mesh::get_variable<Layout, float, a, b>(scope<"w">);
  static constexpr auto v = mesh::get_variable<Layout, float, b>(scope<"v">);
  static constexpr auto noise = mesh::random_normal<Layout, float, a>(scope<"noise">);
  static constexpr auto step = train::adam(0.1_k).minimize(mesh::export_tensor(mesh::reduce_sum(w * v * noise)));
  static constexpr auto weights = mesh::export_tensor(w * v);
};

tested_session after_one_step() {
  tested_session session({.seed = 5});
  session.run(global_variables_initializer(model<grid>::step));
  session.run(model<grid>::step);
  return session;
}

template <class Layout> values after_two_more(tested_session& session) {
  for (int step = 0; step < 2; ++step) session.run(model<Layout>::step);
  return flat(session.run(model<Layout>::weights)).within(1e-5);
}

}  // namespace

TEST_CASE("training goes on under any other layout, slots and draws included") {
  auto unbroken = after_one_step();
  mesh::save(unbroken, "grid.safetensors", {{"epoch", "1"}});
  const values expected = after_two_more<grid>(unbroken);

  tested_session undeclared;
  CHECK(mesh::restore(undeclared, "grid.safetensors").at("epoch") == "1");
  CHECK(after_two_more<line>(undeclared) == expected);
  mesh::restore(undeclared, "grid.safetensors");  // now its variables are declared
  mesh::save(undeclared, "line.safetensors", {{"epoch", "1"}});
  CHECK(contents_of("line.safetensors") == contents_of("grid.safetensors"));
  CHECK(after_two_more<line>(undeclared) == expected);

  tested_session alone;
  io::restore(alone, "line.safetensors");
  CHECK(after_two_more<mesh::layout<>>(alone) == expected);
}

TEST_CASE("each rank resumes with its own stream and draw counts") {
  constexpr auto noise = random::normal<"plain", float, 4>();
  constexpr auto kept = variable<"kept", float>(ones_initializer);
  tested_session saved({.seed = 5, .stream = 10 + this_rank()}), resumed, chosen({.stream = 0});
  saved.run(global_variables_initializer(kept));
  tested_session expected({.seed = 5});
  for (int i = 0; i < (this_rank() + 1) % 3; ++i) {
    for (tested_session* session : {&saved, &expected}) session->run(noise);
  }
  mesh::save(saved, "streams.safetensors");
  resumed.run(noise);
  mesh::restore(resumed, kept, "streams.safetensors");
  mesh::restore(chosen, "streams.safetensors");
  CHECK(flat(resumed.run(noise)) == flat(saved.run(noise)));
  CHECK(flat(chosen.run(noise)) == flat(expected.run(noise)));

  tested_session under_layout;
  under_layout.run(mesh::export_tensor(model<grid>::noise));
  mesh::restore(under_layout, "streams.safetensors");
  CHECK_FAILS(under_layout.run(mesh::export_tensor(model<grid>::noise)), "the same seed and stream");
}

TEST_CASE("checkpoints of each format version open on every rank") {
  constexpr auto noise = random::uniform<"noise", float, 2, 3>();
  const auto folder = std::filesystem::path(FILES_FOLDER) / "released";
  tested_session first({.seed = 5, .stream = 10 + this_rank()}), second,
      expected({.seed = 5, .stream = 10 + this_rank()});
  mesh::restore(first, folder / "version_1.safetensors");
  mesh::restore(second, folder / "version_2.safetensors");
  for (int i = 0; i < 3; ++i) expected.run(noise);
  const values next = flat(expected.run(noise));
  CHECK(flat(first.run(noise)) == next);
  CHECK(flat(second.run(noise)) == next);
}

TEST_CASE("other people's weights, and master types") {
  constexpr auto narrow =
      mesh::get_variable<grid, mesh::variable_dtype<bfloat16, float, double>, a, b>(scope<"narrow">);
  constexpr auto wide = mesh::get_variable<line, mesh::variable_dtype<float, float16>, a, b>(scope<"wide">);
  static_assert(std::is_same_v<dtype_of<decltype(narrow)>, double>);
  constexpr auto both = std::tuple(mesh::slice_variable(narrow), mesh::slice_variable(wide));
  const tensor<float, 8, 4> foreign = counting(tensor<float, 8, 4>()) + 1024.25F;
  if (this_rank() == 0) io::save_safetensors("theirs.safetensors", {{"weight", foreign}});
  the_world().barrier();

  tested_session session;
  mesh::restore(session, both, "theirs.safetensors", [](const std::string&) { return io::source{"weight", true}; });
  CHECK(flat(session.run(mesh::export_tensor(narrow))) == flat(transpose(foreign)));
  mesh::save(session, "masters.safetensors");
  CHECK(io::list_safetensors("masters.safetensors") ==
        std::vector<io::array_info>{{"narrow", "bfloat16", {4, 8}}, {"wide", "float32", {4, 8}}});
  const auto saved_narrow = io::load_safetensors<float, 4, 8>("masters.safetensors", "narrow");
  const auto saved_wide = io::load_safetensors<float, 4, 8>("masters.safetensors", "wide");
  for (int i = 0; i < 32; ++i) {
    const int count = i % 8 * 4 + i / 8;
    CHECK(saved_narrow.data()[i] == 1024 + (count + 4) / 8 * 8);
    CHECK(saved_wide.data()[i] == 1024 + count);
  }
}

TEST_CASE("a save or restore that fails on one rank fails on all, and changes nothing") {
  auto session = after_one_step();
  mesh::save(session, "good.safetensors");
  const std::string good = contents_of("good.safetensors");
  session.run(model<grid>::step);
  mesh::save(session, "later.safetensors");
  const values before = flat(session.run(model<grid>::weights));

  CHECK_FAILS(mesh::save(session, "no such folder/a.safetensors"), "No such file");
  const auto save = [&] { mesh::save(session, "good.safetensors"); };
  CHECK(failure_on_full_disk(good.size() - 100, save).find("File too large") != std::string::npos);
  CHECK(contents_of("good.safetensors") == good);
  CHECK_FAILS(mesh::restore(session, this_rank() == 3 ? "missing.safetensors" : "good.safetensors"), "missing");
  CHECK_FAILS(mesh::restore(session, this_rank() == 1 ? "later.safetensors" : "good.safetensors"), "same checkpoint");
  CHECK_FAILS(mesh::restore(session, mesh::slice_variable(model<grid>::w), "good.safetensors",
                            [](const std::string&) { return "v"; }),
              "is float32[8], and [4, 8] is wanted");
  CHECK_FAILS(io::save(session, "slices" + std::to_string(this_rank())), "use mesh::save");
  CHECK_FAILS(io::restore(session, "good.safetensors"), "use mesh::restore");
  CHECK(flat(session.run(model<grid>::weights)) == before);
}
