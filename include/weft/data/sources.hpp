// Datasets that start from memory or from a function.
#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <tuple>
#include <vector>
#include <weft/data/dataset.hpp>

namespace weft {
namespace detail {

template <class At> auto indexed_dataset(std::int64_t count, At at) {
  return pipeline::make([=](const pass&) {
    return [=, next = std::int64_t{0}]() mutable {
      using result = std::optional<decltype(at(0))>;
      return next < count ? result(std::in_place, at(next++)) : result();
    };
  });
}

template <class T, auto First, auto... Rest> auto copy_of_row(const tensor<T, First, Rest...>& rows, std::int64_t row) {
  const auto& sizes = inside::of(rows).sizes;
  using result = tensor<T, Rest...>;
  auto copy =
      inside::uninitialized<result>(layout<shape_of<result>>::from_axes([&](int axis) { return sizes[axis + 1]; }));
  std::copy_n(inside::of(rows).readable() + static_cast<std::size_t>(row) * copy.size(), copy.size(), copy.data());
  return copy;
}

}  // namespace detail

namespace data {

// 0, 1, ..., count - 1.
inline dataset<std::int64_t> range(std::int64_t count) {
  detail::require_in("range", "the count", count, 0);
  return detail::indexed_dataset(count, [](std::int64_t i) { return i; });
}

template <std::copyable T> dataset<T> from_values(std::vector<T> values) {
  const auto kept = std::make_shared<const std::vector<T>>(std::move(values));
  return detail::indexed_dataset(std::ssize(*kept),
                                 [kept](std::int64_t i) -> T { return (*kept)[static_cast<std::size_t>(i)]; });
}

// The rows along the first axis; of several tensors, a tuple of rows. The tensors are moved in, or copied.
template <concrete... Tensors>
  requires(sizeof...(Tensors) > 0 && ((shape_of<Tensors>::rank > 0) && ...))
auto from_tensor_slices(Tensors&&... tensors) {
  const std::shared_ptr kept = std::make_shared<const std::tuple<decltype(detail::owning(std::declval<Tensors>()))...>>(
      detail::owning(std::forward<Tensors>(tensors))...);
  const auto counts = std::apply([](const auto&... own) { return detail::size_list{own.extent(0)...}; }, *kept);
  if (std::count(counts.begin(), counts.end(), counts[0]) != std::ssize(counts))
    detail::fail("from_tensor_slices", "the tensors must have equally many rows, and have " + detail::to_text(counts));
  return detail::indexed_dataset(counts[0], [kept](std::int64_t row) {
    if constexpr (sizeof...(Tensors) == 1) {
      return detail::copy_of_row(std::get<0>(*kept), row);
    } else {
      return std::apply([row](const auto&... own) { return std::make_tuple(detail::copy_of_row(own, row)...); }, *kept);
    }
  });
}

// Each pass calls a copy of the function, which gives a std::optional, until that is empty.
template <std::copy_constructible Next>
  requires requires(Next next) { next().has_value(), *next(); }
auto from_generator(Next next) {
  return detail::pipeline::make([next = std::move(next)](const detail::pass&) {
    return [own = next]() mutable {
      auto item = own();
      using result = std::optional<decltype(detail::owning(std::move(*item)))>;
      return item.has_value() ? result(std::in_place, detail::owning(std::move(*item))) : result();
    };
  });
}

// Tuples of an element of each, until one of them ends. All are in the same epoch, so shuffles of one seed align.
template <class... T>
  requires(sizeof...(T) > 0)
dataset<std::tuple<T...>> zip(const dataset<T>&... parts) {
  const auto start = [=](const detail::pass& own) {
    return [cursors = std::make_tuple(detail::pipeline::open(parts, own)...)]() mutable {
      auto items = std::apply([](auto&... each) { return std::tuple<std::optional<T>...>{each.next()...}; }, cursors);
      const auto joined = [](auto&... item) {
        using result = std::optional<std::tuple<T...>>;
        return (item.has_value() && ...) ? result(std::in_place, std::move(*item)...) : result();
      };
      return std::apply(joined, items);
    };
  };
  return detail::pipeline::make(start, detail::ancestry::joined({detail::pipeline::ancestry_of(parts)...}));
}

}  // namespace data
}  // namespace weft
