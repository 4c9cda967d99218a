#include "systems/reinforcement/environment.hpp"
#include "systems/reinforcement/ppo.hpp"
#include "systems/reinforcement/slate.hpp"
#include "twins.hpp"

using namespace systems;
using namespace leaves;

const auto tf = twins_in("systems_training");

constexpr int steps = 12, walkers = 8;
using world = frame_stack<corridor<walkers, 7>, 2>;
using history = recorder<world, steps>;

constexpr auto policy(auto frames) { return image_policy<world::actions, 8>(scope<"policy">, frames); }
constexpr auto rollout = history::play([](auto frames) { return policy(frames).first.template sample<"action">(); });

static float reward_of_a_rollout(session<>& agent, auto&& use) {
  agent.run(rollout);
  const auto recorded = agent.run(history::drain());
  std::apply(use, recorded);
  return std::accumulate(std::get<2>(recorded).begin(), std::get<2>(recorded).end(), 0.0F);
}

TEST_CASE("ppo") {
  constexpr auto given = unstack<0>(x<3, 5>);
  tf.values_match("image policy", ppo_loss(image_policy<2, 3>(scope<"p">, cast<std::uint8_t>(i<5, 2, 2, 3, 2>)), j<5>,
                                           std::get<0>(given), std::get<1>(given), std::get<2>(given)));
  constexpr auto gaussian = gaussian_policy<2, 4>(scope<"p">, x<n, 3>);
  tf.values_match("gaussian policy", gaussian.first.log_prob(y<n, 2>), gaussian.second);
  tf.values_match("advantages", advantages(x<4, 2>, p<4, 2>, y<4, 2>, z<2>, 0.9_k, 0.8_k));

  constexpr auto frames = placeholder<"frames", std::uint8_t, steps, walkers, 2, 1, 7, 1>;
  constexpr auto actions = placeholder<"actions", std::int64_t, steps, walkers>;
  constexpr auto now = policy(reshape<-1, 2, 1, 7, 1>(frames));
  constexpr auto gains =
      reshape<-1>(advantages(x<steps, walkers>, p<steps, walkers>, reshape<steps, walkers>(now.second),
                             policy(world::observation()).second, 0.9_k, 0.95_k));
  constexpr auto targets = stack(now.first.log_prob(reshape<-1>(actions)), gains, gains + now.second);
  constexpr auto fixed = unstack<0>(y<3, steps * walkers>);
  constexpr auto step = train::adam(0.01_k).minimize(
      ppo_loss(now, reshape<-1>(actions), std::get<0>(fixed), std::get<1>(fixed), std::get<2>(fixed)));

  auto agent = initialized(fetch(rollout, step));
  const auto learn = [&](const auto& seen, const auto& chosen, const auto& rewards, const auto& ends) {
    const auto old =
        agent.run(targets, frames = seen, actions = chosen, x<steps, walkers> = rewards, p<steps, walkers> = ends);
    for (int epoch = 0; epoch < 3; ++epoch)
      agent.run(step, frames = seen, actions = chosen, y<3, steps * walkers> = old);
  };
  constexpr float most = steps * walkers / 3.0F;
  CHECK(reward_of_a_rollout(agent, learn) < most / 2);
  for (int round = 0; round < 25; ++round) reward_of_a_rollout(agent, learn);

  const scratch_folder folder;
  io::save(agent, folder / "agent");
  session<> player;
  player.run(local_variables_initializer(rollout));
  io::restore(player, folder / "agent", scope<"policy">);
  CHECK(reward_of_a_rollout(player, [](const auto&...) {}) > 0.85 * most);
}

TEST_CASE("in_graph_environments") {
  using small = frame_stack<corridor<2, 5>, 2>;
  using record = recorder<small, 3>;
  // The first walker goes right and wins. The second goes left, and back when it has left the middle.
  constexpr auto play =
      record::play([](auto) { return cast<std::int64_t>(range<2>() == 0_k || small::places != 2_k); });
  auto session = initialized(play);
  session.run(play);
  CHECK_FAILS(session.run(play), "its capacity is 3");
  const auto [frames, actions, rewards, ends] = session.run(record::drain());
  CHECK(flat(argmax<4>(frames)) == values{2, 2, 2, 2, 2, 3, 2, 1, 2, 2, 1, 2});
  CHECK(flat(actions) == values{1, 0, 1, 1, 1, 0});
  CHECK(flat(rewards) == values{0, 0, 1, 0, 0, 0});
  CHECK(flat(ends) == values{0, 0, 1, 0, 0, 0});
  CHECK(flat(session.run(small::places)) == values{3, 1});
}

TEST_CASE("slate_q_learning") {
  constexpr auto slate = greedy_slate<2>(x<4>, y<4>, 1_k);
  constexpr auto counts = slate_counts<4>;
  auto session = initialized(counts);
  std::vector<std::string> lines;
  session.print_to([&](std::string_view line) { lines.emplace_back(line); });
  const auto show = [&](const tensor<float, 4>& appeal) {
    return flat(session.run(counted<4>(slate), x<4> = tensor<float, 4>{1, 5, 4, 3}, y<4> = appeal));
  };
  CHECK(show({1, 1, 1, 1}) == values{1, 2});
  CHECK(show({1, 0.1F, 2, 9}) == values{3, 2});  // alone they are worth 0.5, 0.45, 2.67 and 2.7
  CHECK(flat(session.run(counts)) == values{0, 1, 2, 1});
  REQUIRE(lines.size() == 2);
  CHECK(lines[1].starts_with("slate"));

  constexpr auto error = slate_error(z<>, 1_k, slate, x<4>, y<4>, 1_k, 0.5_k);
  CHECK(flat(session.run(stack(error, gradient(error, z<>)), x<4> = tensor<float, 4>{1, 5, 4, 3},
                         y<4> = tensor<float, 4>{1, 1, 1, 1}, z<> = 4)) == values{1.5 * 1.5, 3}.within(1e-6));
}
