/// @file
/// The mapper with which training goes on from one of TensorFlow's checkpoints.
#pragma once

#include <cmath>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <weft/io/detail/saved_paths.hpp>
#include <weft/io/source.hpp>

namespace weft::io {

/// How TensorFlow's Adam was set. Its checkpoint has no count of steps, but the betas' powers.
struct tensorflow_adam {
  double beta1 = 0.9;    ///< The decay of the first moment.
  double beta2 = 0.999;  ///< That of the second.
  /// Which array is the optimizer's, such as `"beta1_power_1"`, if there are several that took different steps.
  std::string beta1_power{};
};

/// A mapper for `io::restore`, which finds the slots of TensorFlow 1's optimizers and moving averages. Every other
/// variable keeps its name.
class tensorflow_names {
 public:
  /// Reads the names that the checkpoint has, and Adam's powers.
  /// @param path as for `io::restore`
  /// @param adam needed only if the betas were not the default ones, or if there were several optimizers
  /// @throws weft::error if a file is missing or corrupt
  explicit tensorflow_names(const std::filesystem::path& path, const tensorflow_adam& adam = {}) : adam_(adam) {
    const auto saved = detail::open_saved(path, "tensorflow_names");
    from_ = saved->from();
    for (const auto& [name, array] : saved->arrays) {
      reversed_names_.emplace(name.rbegin(), name.rend());
      const std::size_t at = name.rfind("beta1_power");
      if (at == std::string::npos || array.rank() != 0) continue;
      const std::string other = std::string(name).replace(at, 5, "beta2");
      if (saved->arrays.contains(other) && (adam.beta1_power.empty() || adam.beta1_power == name))
        powers_[name] = {detail::load_saved<tensor<double>>(*saved, name, rounding::refused),
                         detail::load_saved<tensor<double>>(*saved, other, rounding::refused)};
    }
  }

  /// Says where a variable's value is.
  /// @param name weft's name for it, such as `dense/kernel/adam/m`
  /// @return its array, such as `dense/kernel/Adam`, or the value of Adam's `step`
  /// @throws weft::error if that step does not follow from the powers and the betas
  source operator()(const std::string& name) const {
    if (has(name)) return {name};
    const std::filesystem::path parts(name);
    const std::string slot = parts.filename().string(), owner = parts.parent_path().generic_string();
    if (slot == "average") return {found(owner + "/ExponentialMovingAverage").value_or(name)};
    if (!has(parts.parent_path().parent_path().generic_string())) return {name};  // it is no slot

    static const std::map<std::string, std::string> optimizers{
        {"adam", "Adam"}, {"adamw", "AdamW"}, {"adagrad", "Adagrad"}, {"momentum", "Momentum"}, {"rmsprop", "RMSProp"}};
    const std::string optimizer = parts.parent_path().filename().string();
    const std::string first = owner.substr(0, owner.size() - optimizer.size()) +
                              (optimizers.contains(optimizer) ? optimizers.at(optimizer) : optimizer);
    const auto nth = [&](int i) { return found(i == 0 ? first : first + '_' + std::to_string(i)); };
    if (slot == "step" && nth(0)) return {.name = name, .count = steps()};
    // TensorFlow numbers the slots of one optimizer. RMSProp's momentum is its last, and Momentum's its only one.
    const int last = nth(2) ? 2 : (nth(1) ? 1 : 0);
    const std::map<std::string, int> places{{"m", 0},
                                            {"v", 1},
                                            {"accumulator", 0},
                                            {"rms", 0},
                                            {"mean", last == 2 ? 1 : 3},
                                            {"momentum", optimizer == "momentum" ? 0 : last}};
    return {places.contains(slot) ? nth(places.at(slot)).value_or(name) : name};
  }

 private:
  struct beta_powers {
    double first, second;
  };

  [[nodiscard]] bool has(const std::string& name) const {
    return reversed_names_.contains({name.rbegin(), name.rend()});
  }

  // A slot that was made within a variable scope has that scope before its name.
  [[nodiscard]] std::optional<std::string> found(const std::string& name) const {
    const std::string reversed(name.rbegin(), name.rend());
    if (reversed_names_.contains(reversed)) return name;
    const auto first = reversed_names_.lower_bound(reversed + '/'), end = reversed_names_.lower_bound(reversed + '0');
    std::optional<std::string> only;
    for (auto scoped = first; scoped != end; ++scoped) {
      const std::string whole(scoped->rbegin(), scoped->rend());
      if (has(whole.substr(0, whole.rfind('/')))) continue;  // another variable's
      if (only)
        from_.fail(detail::in_quotes(name) + " is ambiguous: it could be " + detail::in_quotes(*only) + " or " +
                   detail::in_quotes(whole));
      only = whole;
    }
    return only;
  }

  [[nodiscard]] std::int64_t steps() const {
    if (powers_.empty())
      from_.fail("it has no " + detail::in_quotes(adam_.beta1_power.empty() ? "beta1_power" : adam_.beta1_power));
    const std::int64_t count = steps_at(powers_.begin()->second);
    for (const auto& entry : powers_) {
      if (steps_at(entry.second) != count)
        from_.fail("its Adam optimizers took different numbers of steps; give one of " + detail::some_keys(powers_) +
                   " as .beta1_power");
    }
    return count;
  }

  // After n steps a power is beta^(n + 1), multiplied up in float32. One that has underflowed says only that n is
  // large, and then no further step changes the correction.
  [[nodiscard]] std::int64_t steps_at(beta_powers powers) const {
    constexpr double least = 1e-36;
    const auto exponent = [](double power, double beta) {
      return beta > 0 ? std::log(std::fmax(power, least)) / std::log(static_cast<double>(static_cast<float>(beta))) : 1;
    };
    const double first = exponent(powers.first, adam_.beta1), second = exponent(powers.second, adam_.beta2);
    const double count = powers.first > least ? first : (powers.second > least ? second : std::fmax(first, second));
    const auto agrees = [&](double power, double own) {
      const double slack = 0.1 + 1e-3 * count;
      return power > least ? std::abs(own - std::round(count)) < slack : own < count + slack;
    };
    from_.require(count > 0.5 && count < 1e15 && agrees(powers.first, first) && agrees(powers.second, second),
                  "Adam's beta1_power and beta2_power are no powers of the betas; give those as .beta1 and .beta2");
    return std::llround(count) - 1;
  }

  tensorflow_adam adam_;
  detail::origin from_{};
  std::set<std::string> reversed_names_;  // so that those with one ending are neighbours
  std::map<std::string, beta_powers> powers_;
};

}  // namespace weft::io
