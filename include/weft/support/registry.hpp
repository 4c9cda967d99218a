// Attaches a type to a hash, so that a node's type can name its definition instead of containing it.
// Two different types under one hash are a redefinition error.
#pragma once

#include <boost/preprocessor/repetition/repeat.hpp>
#include <weft/support/hash.hpp>

#ifdef __CUDACC__
#pragma nv_diag_suppress 1301  // the friends below are meant not to be templates
#endif
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif

namespace weft::detail::registry {

// Compilers search all friends of one name linearly, so the friends are spread over 64 names.
template <hash_t Id, hash_t Shelf = Id % 64> struct key;
template <hash_t Id, class Definition, hash_t Shelf = Id % 64> struct define;
template <hash_t Id, hash_t Shelf = Id % 64> struct lookup;

#define WEFT_DETAIL_SHELF(z, n, unused)                                     \
  template <hash_t Id> struct key<Id, n> {                                  \
    friend constexpr auto shelf##n(key);                                    \
  };                                                                        \
  template <hash_t Id, class Definition> struct define<Id, Definition, n> { \
    friend constexpr auto shelf##n(key<Id, n>) { return Definition{}; }     \
  };                                                                        \
  template <hash_t Id> struct lookup<Id, n> {                               \
    using type = decltype(shelf##n(key<Id, n>{}));                          \
  };
BOOST_PP_REPEAT(64, WEFT_DETAIL_SHELF, ~)
#undef WEFT_DETAIL_SHELF

template <hash_t Id> using find = typename lookup<Id>::type;

}  // namespace weft::detail::registry

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
