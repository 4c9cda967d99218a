// Compiled once for each entry of workloads.json, so that each has a compile time of its own.
#include "model_runner.hpp"
#include "models/networks.hpp"
#include "models/products.hpp"
#include "models/streams.hpp"

namespace {

using namespace models;

[[maybe_unused]] const bool added =
    bench::add(WORKLOAD_NAME, &bench::model_runner<WORKLOAD_MODEL, WORKLOAD_BATCH>::make);

}  // namespace
