// Sums with differential privacy (Abadi and others, 2016), and the ledger from which their cost is worked out.
#pragma once

#include "../vocabulary.hpp"

namespace systems {

// Its capacity doubles when it is full. Every extent in weft has a bound, and so the capacity has one too.
template <int First, int MaxCapacity, int... Item> struct tensor_buffer {
  static constexpr auto items = growing_buffer<float, MaxCapacity, Item...>(scope<"buffer">);
  static constexpr auto capacity = variable<"buffer/capacity", std::int64_t>(constant_initializer(constant<First>));

  static constexpr auto append(auto item) {
    return group(cond(items.size() == capacity, group(assign(capacity, minimum(2_k * capacity, constant<MaxCapacity>))),
                      no_op()),
                 items.append(item));
  }

  static constexpr auto values() { return items.template values<dim<"filled", up_to<MaxCapacity>>>(); }
};

// A row for each query: the records' number, their largest norm and the noise's deviation.
using privacy_ledger = tensor_buffer<2, 1024, 3>;

// `records` is a tuple of [records, ...]. Each record is clipped as a whole, so none can move the sums far. A run is
// atomic, so the noisy sums never leave it without their entry in the ledger.
template <symbolic First, symbolic... Rest>
constexpr auto private_sums(std::tuple<First, Rest...> records, auto limit, auto deviation) {
  const auto add_clipped = [=](auto sums, auto record) {
    return map_structure(std::plus(), sums, clip_by_global_norm(record, limit));
  };
  const auto sums =
      foldl(add_clipped, records, map_structure([](auto x) { return zeros_like(reduce_sum<0>(x)); }, records));
  const auto entry = privacy_ledger::append(stack(cast<float>(strided_slice<0>(extents(First{}))), limit, deviation));
  return generate<1 + sizeof...(Rest)>([=](auto i) {
    const auto sum = std::get<i>(sums);
    return control_dependencies(entry)(sum + random::normal_like(scope<"privacy"> / nth<i>, sum, 0_k, deviation));
  });
}

}  // namespace systems
