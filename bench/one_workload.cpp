// Compiled once for each entry of workloads.json, so that each has a compile time of its own.
#include <boost/preprocessor/cat.hpp>

#include "model_runner.hpp"
#include "models/networks.hpp"
#include "models/products.hpp"
#include "models/streams.hpp"

namespace {

using namespace models;

// test/cuda/code.cmake includes this file several times in one.
[[maybe_unused]] const bool BOOST_PP_CAT(added_, __COUNTER__) =
    bench::add(WORKLOAD_NAME, &bench::model_runner<WORKLOAD_MODEL, WORKLOAD_BATCH>::make);

}  // namespace
