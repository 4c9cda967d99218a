/// @file
/// Datasets that start from memory, from a function, or from other datasets.
#pragma once

#include <boost/hana/ext/std/tuple.hpp>
#include <boost/hana/transform.hpp>
#include <boost/hana/unpack.hpp>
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
  const auto& sizes = private_access::of(rows).sizes;
  using result = tensor<T, Rest...>;
  auto copy = private_access::uninitialized<result>(
      layout<shape_of<result>>::from_axes([&](int axis) { return sizes[axis + 1]; }));
  std::copy_n(private_access::of(rows).readable() + static_cast<std::size_t>(row) * copy.size(), copy.size(),
              copy.data());
  return copy;
}

}  // namespace detail

namespace data {

/// The integers 0, 1, ..., `count - 1`.
/// @param count how many
/// @throws weft::error if `count` is negative
inline dataset<std::int64_t> range(std::int64_t count) {
  detail::require_in("range", "the count", count, 0);
  return detail::indexed_dataset(count, [](std::int64_t i) { return i; });
}

/// The elements of a vector. Each pass gives copies of them.
/// @param values kept by the dataset
template <std::copyable T> dataset<T> from_values(std::vector<T> values) {
  const auto kept = std::make_shared<const std::vector<T>>(std::move(values));
  return detail::indexed_dataset(std::ssize(*kept),
                                 [kept](std::int64_t i) -> T { return (*kept)[static_cast<std::size_t>(i)]; });
}

/// The rows of tensors, along their first axis.
/// @param tensors each [n, ...]. They are moved in, or copied.
/// @return a dataset of n tensors [...]; of several tensors, tuples of their rows
/// @throws weft::error if the tensors differ in n
template <concrete... Tensors>
  requires(sizeof...(Tensors) > 0 && ((shape_of<Tensors>::rank > 0) && ...))
auto from_tensor_slices(Tensors&&... tensors) {
  const std::shared_ptr kept = std::make_shared<const std::tuple<decltype(detail::owning(std::declval<Tensors>()))...>>(
      detail::owning(std::forward<Tensors>(tensors))...);
  const auto counts =
      boost::hana::unpack(*kept, [](const auto&... rows) { return detail::size_list{rows.extent(0)...}; });
  if (std::count(counts.begin(), counts.end(), counts[0]) != std::ssize(counts))
    detail::fail("from_tensor_slices", "the tensors must have equally many rows, and have " + detail::to_text(counts));
  return detail::indexed_dataset(counts[0], [kept](std::int64_t row) {
    if constexpr (sizeof...(Tensors) == 1) {
      return detail::copy_of_row(std::get<0>(*kept), row);
    } else {
      return boost::hana::transform(*kept, [row](const auto& rows) { return detail::copy_of_row(rows, row); });
    }
  });
}

/// The results of a function. Each pass calls a new copy of it.
/// @param next gives a `std::optional`, which is empty at the end
/// @return a dataset of the values, in which expressions are evaluated and views are copied
template <std::copy_constructible Next>
  requires requires(Next next) { next().has_value(), *next(); }
auto from_generator(Next next) {
  return detail::pipeline::make([next = std::move(next)](const detail::pass&) {
    return [generator = next]() mutable {
      auto item = generator();
      using result = std::optional<decltype(detail::owning(std::move(*item)))>;
      return item.has_value() ? result(std::in_place, detail::owning(std::move(*item))) : result();
    };
  });
}

/// Tuples with an element of each dataset, until one of them ends.
/// @param datasets All are in the same epoch, so shuffles with one seed stay aligned.
template <class... T>
  requires(sizeof...(T) > 0)
dataset<std::tuple<T...>> zip(const dataset<T>&... datasets) {
  const auto start = [=](const detail::pass& current) {
    return [cursors = std::make_tuple(detail::pipeline::open(datasets, current)...)]() mutable {
      // Braces read the sides from left to right, which hana::transform does not promise.
      auto items =
          boost::hana::unpack(cursors, [](auto&... side) { return std::tuple<std::optional<T>...>{side.next()...}; });
      const auto joined = [](auto&... item) {
        using result = std::optional<std::tuple<T...>>;
        return (item.has_value() && ...) ? result(std::in_place, std::move(*item)...) : result();
      };
      return boost::hana::unpack(items, joined);
    };
  };
  return detail::pipeline::make(start, detail::ancestry::joined({detail::pipeline::ancestry_of(datasets)...}));
}

}  // namespace data
}  // namespace weft
