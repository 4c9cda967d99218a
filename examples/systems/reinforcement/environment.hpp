// Environments that live in the graph, so that a whole rollout is one run.
#pragma once

#include "../vocabulary.hpp"

namespace systems {

// Walkers start in the middle. The action 1 goes right and 0 left. Both ends end the episode, and the right one pays 1.
template <int Walkers, int Cells> struct corridor {
  static constexpr int batch = Walkers, actions = 2;
  static constexpr auto middle = constant<Cells / 2>;
  static constexpr auto places =
      variable<"corridor/places", std::int32_t, Walkers>(constant_initializer(middle), local);

  // An image of one row.
  static constexpr auto observation() {
    return reshape<Walkers, 1, Cells, 1>(one_hot<Cells, std::uint8_t>(places) * 255_k);
  }
  static constexpr auto reward() { return cast<float>(places == constant<Cells - 1>); }
  static constexpr auto done() { return places == 0_k || places == constant<Cells - 1>; }

  static constexpr auto step(auto action) { return assign_add(places, 2_k * cast<std::int32_t>(action) - 1_k); }
  static constexpr auto reset(auto rows) {
    return scatter_update(places, rows, zeros_like(gather(places, rows)) + middle);
  }
};

// Observes the last frames of another environment, as [batch, Frames, ...].
template <class Inner, int Frames> struct frame_stack : Inner {
  static constexpr auto repeated(auto frame) { return tile<1, Frames, 1, 1, 1>(expand_dims<1>(frame)); }

  static constexpr auto observation() {
    return get_variable_like(scope<"frames">, repeated(Inner::observation()), repeated(Inner::observation()), local);
  }

  static constexpr auto step(auto action) {
    const auto shifted = concat<1>(strided_slice<whole, from<1>>(observation()), expand_dims<1>(Inner::observation()));
    return sequence(Inner::step(action), assign(observation(), shifted));
  }

  static constexpr auto reset(auto rows) {
    return sequence(Inner::reset(rows),
                    scatter_update(observation(), rows, repeated(gather(Inner::observation(), rows))));
  }
};

// Plays an environment, and keeps what happened in queues.
template <class Environment, int Steps> struct recorder {
  template <class T, auto... E> static constexpr auto queue_for(auto prefix, shape<E...>) {
    return fifo_queue<T, Steps, E...>(scope<"recorded"> / prefix, local);
  }

  using observed = decltype(Environment::observation());
  static constexpr auto observations = queue_for<dtype_of<observed>>(scope<"observations">, shape_of<observed>{});
  static constexpr auto actions = queue_for<std::int64_t>(scope<"actions">, shape<Environment::batch>{});
  static constexpr auto rewards = queue_for<float>(scope<"rewards">, shape<Environment::batch>{});
  static constexpr auto ends = queue_for<bool>(scope<"ends">, shape<Environment::batch>{});

  static constexpr auto play(auto choose) {
    return map_fn(
        [=](auto) {
          return let(choose(Environment::observation()), [](auto action) {
            constexpr auto finished = dim<"finished", up_to<Environment::batch>>;
            return sequence(group(observations.enqueue(Environment::observation()), actions.enqueue(action)),
                            Environment::step(action),
                            group(rewards.enqueue(Environment::reward()), ends.enqueue(Environment::done())),
                            let(squeeze<1>(take<0, finished>(where(Environment::done()))),
                                [](auto rows) { return group(Environment::reset(rows)); }));
          });
        },
        range<Steps>());
  }

  // (observations, actions, rewards, ends), each [Steps, batch, ...]
  static constexpr auto drain() {
    return std::tuple(observations.template dequeue_many<Steps>(), actions.template dequeue_many<Steps>(),
                      rewards.template dequeue_many<Steps>(), ends.template dequeue_many<Steps>());
  }
};

}  // namespace systems
