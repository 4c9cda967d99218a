// Synchronous training in which each replica has its own copy of the weights, and its own part of the batch.
#pragma once

#include "../vocabulary.hpp"

namespace systems {

template <class Shape> inline constexpr int elements_in = 1;
template <auto... E> inline constexpr int elements_in<shape<E...>> = (1 * ... * E);

// Many small gradients travel as one message.
template <class... G> constexpr auto packed_gradients(std::tuple<G...>) { return concat<0>(reshape<-1>(G{})...); }

template <class... V> constexpr auto unpacked_gradients(auto message, std::tuple<V...> variables) {
  return map_structure([](auto part, auto v) { return std::pair(reshape_like(part, v), v); },
                       split<0, sizes<elements_in<shape_of<V>>...>>(message), variables);
}

// loss_of(scope, parts of the batch...) is the model. The weights under "master" are those to save.
template <int Replicas, class LossOf, symbolic... Batch> struct replicated_job {
  template <int I> static constexpr auto loss() {
    return LossOf{}(scope<"replica"> / nth<I>, std::get<I>(split<0, Replicas>(Batch{}))...);
  }
  static constexpr auto master() { return trainable_variables(LossOf{}(scope<"master">, Batch{}...)); }

  static constexpr auto copy_to_replicas() {
    return group(generate<Replicas>([](auto i) {
      return group(
          map_structure([](auto copy, auto v) { return assign(copy, v); }, trainable_variables(loss<i>()), master()));
    }));
  }

  template <int I> static constexpr auto message() {
    return packed_gradients(
        std::apply([](auto... v) { return gradients(loss<I>(), v...); }, trainable_variables(loss<I>())));
  }

  // The replicas share a device, so they take turns to add their messages.
  static constexpr auto mean_message() {
    constexpr auto sum = get_variable_like(scope<"messages">, message<0>(), zeros_initializer, local);
    const auto turns = generate<Replicas>([=](auto i) { return assign_add(sum, message<i>()); });
    return std::apply(
        [=](auto... turn) { return sequence(assign(sum, zeros_like(sum)), turn..., sum / constant<Replicas>); }, turns);
  }

  // The sequence is the barrier: no replica sees half an update.
  static constexpr auto step(auto optimizer) {
    return sequence(optimizer.apply_gradients(unpacked_gradients(mean_message(), master())), copy_to_replicas());
  }
};

template <int Replicas, class LossOf, symbolic... Batch> constexpr auto replicated(LossOf, Batch...) {
  return replicated_job<Replicas, LossOf, Batch...>{};
}

}  // namespace systems
