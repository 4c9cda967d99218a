// A compile-time map from hashes to types, so that a node's type can name its definition instead of containing it.
// Instantiating define<Id, T> injects a friend function whose result type is T*, and find<Id> reads that type back.
// Two different types under one hash are a redefinition error.
#pragma once

#include <boost/preprocessor/repetition/repeat.hpp>
#include <weft/detail/support/hash.hpp>

#ifdef __CUDACC__
#pragma nv_diag_suppress 1301  // the friends below are meant not to be templates
#endif
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif

namespace weft::detail::registry {

// Compilers search all friends of one name linearly, so the friends are sharded over 64 names. They would also try 64
// partial specializations one by one, but find a full one at once.
template <hash_t Number> struct shard;

// The friends take and give pointers, or compilers would declare the constructors of each key and definition.
template <class T> T pointee(T*);

#define WEFT_DETAIL_SHARD(z, n, unused)                                                      \
  template <> struct shard<n> {                                                              \
    template <hash_t Id> struct key {                                                        \
      friend constexpr auto shard##n(key*);                                                  \
    };                                                                                       \
    template <hash_t Id, class Definition> struct define {                                   \
      friend constexpr auto shard##n(key<Id>*) { return static_cast<Definition*>(nullptr); } \
    };                                                                                       \
    template <hash_t Id> struct lookup {                                                     \
      using type = decltype(pointee(shard##n(static_cast<key<Id>*>(nullptr))));              \
    };                                                                                       \
  };
BOOST_PP_REPEAT(64, WEFT_DETAIL_SHARD, ~)
#undef WEFT_DETAIL_SHARD

template <hash_t Id> using key = typename shard<Id % 64>::template key<Id>;
template <hash_t Id, class Definition> using define = typename shard<Id % 64>::template define<Id, Definition>;
template <hash_t Id> using find = typename shard<Id % 64>::template lookup<Id>::type;

}  // namespace weft::detail::registry

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
