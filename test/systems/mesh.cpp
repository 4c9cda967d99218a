#include "systems/mesh/bert_head.hpp"
#include "systems/mesh/transformer.hpp"
#include "twins.hpp"

using namespace systems;
using namespace leaves;
using mesh::axis;
using mesh::dimension;
using mesh::layout;

const auto tf = twins_in("systems_mesh");

template <int Batch, int Length, int Words> struct sized {
  struct batch : dimension<Batch> {};
  struct length : dimension<Length> {};
  struct memory : dimension<Length> {};
  struct vocabulary : dimension<Words> {};
  struct model : dimension<4> {};
  struct inner : dimension<6> {};
  struct heads : dimension<2> {};
  struct depth : dimension<2> {};
  static constexpr int layers = 1;
};

template <class Names> void for_each_simple_layout(auto check) {
  check(mesh::transformer<Names, layout<>>());
  check(mesh::transformer<Names, layout<axis<2, typename Names::batch>>>());
  check(mesh::transformer<Names, layout<axis<2, typename Names::length>>>());
}

TEST_CASE("mesh_transformer_and_image_transformer") {
  using text = sized<2, 6, 128>;
  for_each_simple_layout<text>([](auto model) {
    static_assert(has_shape<shape<2, 6, 128>>(model.logits(i<2, 6>)));
    tf.values_match("decoder", model.logits(i<2, 6>));
  });

  using mixed =
      mesh::transformer<text, layout<axis<2, text::batch>, axis<2, text::vocabulary, text::inner, text::heads>>>;
  static_assert(has_shape<shape<2, 6, 128>>(mixed::logits(i<2, 6>, j<2, 6>)));
  tf.values_match("translator", mixed::logits(i<2, 6>, j<2, 6>));

  struct classes : dimension<3> {};
  for_each_simple_layout<sized<8, 192, 256>>([]<class Model>(Model) {
    constexpr auto logits = Model::template image_logits<24, classes>(i<8, 8, 8, 3>, j<8>);
    static_assert(has_shape<shape<8, 8, 8, 3, 256>>(logits));
    tf.values_match("images", reduce_sum<4>(logits * one_hot<256>(i<8, 8, 8, 3>)));
  });
}

struct bert {
  struct batch : dimension<2> {};
  struct length : dimension<5> {};
  struct masked : dimension<2> {};
  struct model : dimension<3> {};
  struct embedding : dimension<4> {};
  struct vocabulary : dimension<6> {};
};

struct a : dimension<5> {};
struct b : dimension<10> {};

TEST_CASE("mesh_bert_head_and_momentum") {
  using mixed = layout<axis<2, bert::batch>, axis<2, bert::vocabulary>>;
  const auto per_word = [](auto whole_tensor) {
    return mesh::imported<mixed, bert::batch, bert::masked>(whole_tensor);
  };
  tf.matches("bert", mesh::exported(mesh::masked_word_loss<bert>(
                         mesh::imported<mixed, bert::batch, bert::length, bert::model>(x<2, 5, 3>), per_word(i<2, 2>),
                         per_word(j<2, 2>), per_word(y<2, 2>))));

  SUBCASE("the rate is inside the momentum") {
    using halves = layout<axis<2, b>>;
    constexpr auto w = variable<"w", float, 10>(ones_initializer);
    constexpr auto step = mesh::momentum_step<halves, b>(w, mesh::sum<b>(mesh::imported<halves, b>(w)), z<>, 0.9_k);
    auto session = initialized(step);
    for (const float rate : {0.1F, 0.01F}) session.run(step, z<> = rate);
    CHECK(flat(session.run(w)) == all_equal_to(0.8, 10, 1e-6));
  }

  SUBCASE("a variable's operations can be split along every dimension") {
    using both = layout<axis<5, a>, axis<2, b>>;
    constexpr auto master = variable<"counts", std::int32_t, 5, 10>(reshape<5, 10>(range<50>()));
    constexpr auto read = mesh::imported<both, a, b>(master);
    static_assert(has_shape<shape<5, 2, 1, 5>>(read.slices));
    auto session = initialized(master);
    const auto first = counting(tensor<std::int32_t, 5, 10>());
    CHECK(flat(session.run(mesh::exported(mesh::depend(read, mesh::assign(master, read + read))))) == flat(first));
    CHECK(flat(session.run(master)) == flat(first * 2));
  }
}
