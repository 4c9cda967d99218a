// Asks the real cuDNN for plans. From 9.11 on it needs no GPU for that, only a description of one. This file does not
// compile if weft uses a name that cuDNN deprecates.
#define CUDNN_WARN_DEPRECATED
#pragma GCC diagnostic error "-Wdeprecated-declarations"

#include <doctest/doctest.h>

#include <vector>
#include <weft/detail/cuda/dnn.hpp>

using namespace weft::detail::cuda_backend;
using weft::detail::index_t, weft::detail::owned;

namespace {

struct side {
  index_t pixels, taps, stride = 1, dilation = 1;
};

struct layer {
  index_t images, channels, filters;  // the last two for each group
  std::vector<side> sides;            // the width first
  index_t groups = 1;
};

using mode_list = std::vector<axis_mode>;

// As the planner does, it leaves out a mode of length 1 and merges those that it can.
void append(mode_list& modes, index_t length, index_t stride) {
  if (length == 1) return;
  if (!modes.empty() && modes.back().length.value * modes.back().stride == stride) {
    modes.back().length = fast_divisor::of(modes.back().length.value * length);
  } else {
    modes.push_back({fast_divisor::of(length), stride});
  }
}

// Those of k, of m and of the batch.
std::vector<mode_list> windows_of(const layer& given) {
  std::vector<mode_list> modes(axis_count);
  append(modes[k_axis], given.channels, 1);
  append(modes[batch_axis], given.groups, given.channels);
  index_t pitch = given.groups * given.channels;
  for (const side& along : given.sides) {
    append(modes[k_axis], along.taps, along.dilation * pitch);
    append(modes[mn_axis], (along.pixels - (along.taps - 1) * along.dilation - 1) / along.stride + 1,
           along.stride * pitch);
    pitch *= along.pixels;
  }
  append(modes[mn_axis], given.images, pitch);
  return modes;
}

convolution_shape recovered(std::vector<mode_list> modes, bool for_filter) {
  if (for_filter) std::swap(modes[k_axis], modes[mn_axis]);
  batched_operand a{};
  int used = 0;
  for (int axis = 0; axis < axis_count; ++axis) {
    a.firsts[axis] = used;
    for (const axis_mode& mode : modes[axis]) a.modes[used++] = mode;
    a.counts[axis] = used - a.firsts[axis];
  }
  return convolution_shape::of(a);
}

// Merged modes are equal exactly if they give the same offsets.
std::vector<index_t> numbers_in(const mode_list& modes) {
  std::vector<index_t> numbers;
  for (const axis_mode& mode : modes) numbers.insert(numbers.end(), {mode.length.value, mode.stride});
  return numbers;
}

bool reads_the_same(const convolution_shape& shape, const std::vector<mode_list>& modes, bool for_filter) {
  mode_list window, outputs;
  append(window, shape.channels, 1);
  for (const convolution_shape::axis& along : shape.axes) {
    append(window, along.taps, along.dilation * along.pitch);
    append(outputs, along.results, along.stride * along.pitch);
  }
  append(outputs, shape.images, shape.image_pitch);
  if (shape.for_filter != for_filter) std::swap(window, outputs);
  return numbers_in(window) == numbers_in(modes[k_axis]) && numbers_in(outputs) == numbers_in(modes[mn_axis]);
}

dnn_target h100() {
  const char properties[] = R"({"deviceName": "NVIDIA H100", "deviceVer": 900, "driverVer": 13000, "cudaDeviceId": 0,
    "pciDeviceId": 0, "isTccDriver": 0, "supportCoopLaunch": 1, "multiProcessorCount": 132, "warpSize": 32,
    "maxGridSize": [2147483647, 65535, 65535], "maxBlockSize": [1024, 1024, 64], "maxCtasPerSM": 32,
    "maxThreadsPerBlock": 1024, "maxThreadsPerSM": 2048, "regsPerBlock": 65536, "maxRegistersPerSM": 65536,
    "maxSharedMemoryPerBlock": 49152, "maxSharedMemoryPerBlockOptin": 232448, "reservedSharedMemoryPerBlock": 1024,
    "totalGlobalMem": 85000000000, "l2CacheSize": 52428800, "smClockRateKHz": 1980000, "memClockRateKHz": 2619000})";
  dnn_target target{.properties = owned<dnn_descriptor>(new dnn_descriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR))};
  target.properties->set(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, sizeof properties, properties);
  target.properties->finalize();
  return target;
}

}  // namespace

TEST_CASE("every plane window is recovered, in a form that cuDNN accepts") {
  const dnn_target target = h100();
  std::vector<side> sides;
  for (const index_t pixels : {9, 12}) {
    for (const index_t taps : {1, 2, 3}) {
      for (const index_t stride : {1, 2, 4})
        sides.insert(sides.end(), {{pixels, taps, stride}, {pixels, taps, stride, 2}});
    }
  }
  sides.insert(sides.end(), {{1, 1}, {3, 3}});
  const std::vector<layer> kinds = {{2, 1, 8, {}}, {2, 6, 8, {}}, {1, 6, 8, {}}, {2, 4, 8, {}, 3}};
  for (layer given : kinds) {
    for (std::size_t i = 0; i < sides.size() * sides.size(); ++i) {
      given.sides = {sides[i % sides.size()], sides[i / sides.size()]};
      const std::vector<mode_list> modes = windows_of(given);
      const bool for_filter = i % 3 == 0;
      if (modes[k_axis].empty() || modes[mn_axis].empty()) continue;
      CAPTURE(i);
      CAPTURE(given.channels);
      const convolution_shape shape = recovered(modes, for_filter);
      REQUIRE(shape.is_valid);
      REQUIRE(reads_the_same(shape, modes, for_filter));
      REQUIRE(dnn_graph(target, {shape, 8 * given.groups, CUDNN_DATA_FLOAT, false, {16, 16, 16}}).descriptor() !=
              nullptr);
    }
  }
}

TEST_CASE("an H100 has a fit engine for common layers, in each type") {
  const dnn_target target = h100();
  const std::vector<layer> layers = {
      {256, 64, 64, {{58, 3}, {58, 3}}},
      {32, 3, 64, {{229, 7, 2}, {229, 7, 2}}},
      {128, 1, 32, {{28, 3}, {28, 3}}},
      {32, 256, 512, {{56, 1, 2}, {56, 1, 2}}},
      {8, 33, 65, {{40, 3, 1, 2}, {41, 5, 3}}},
      {32, 512, 512, {{9, 3}, {9, 3}}},
      {16, 80, 256, {{3'002, 3}}},
      {2, 16, 32, {{34, 3}, {34, 3}, {18, 3}}},
      {32, 16, 16, {{30, 3}, {30, 3}}, 8},
  };
  index_t largest_workspace = 0;
  for (std::size_t i = 0; i < 2 * layers.size(); ++i) {
    const layer& given = layers[i / 2];
    const convolution_shape shape = recovered(windows_of(given), i % 2 == 1);
    CAPTURE(i);
    REQUIRE(shape.is_valid);
    CHECK(shape.for_filter == (i % 2 == 1));
    const auto has_engine = [&](cudnnDataType_t type, bool allows_tensor_cores, index_t image_alignment) {
      const dnn_plan plan(target,
                          {shape, given.groups * given.filters, type, allows_tensor_cores, {image_alignment, 16, 16}},
                          [](const dnn_plan&) { return CUDNN_STATUS_SUCCESS; });
      largest_workspace = std::max(largest_workspace, plan.workspace_bytes());
      return plan.has_engine();
    };
    CHECK(has_engine(CUDNN_DATA_FLOAT, false, 16));
    CHECK(has_engine(CUDNN_DATA_FLOAT, false, 4));
    CHECK(has_engine(CUDNN_DATA_FLOAT, true, 16));
    CHECK(has_engine(CUDNN_DATA_DOUBLE, true, 16));
    CHECK(has_engine(CUDNN_DATA_HALF, true, 16));
    CHECK(has_engine(CUDNN_DATA_BFLOAT16, true, 16));
  }
  CHECK(largest_workspace > device::workspace_bytes);
}
