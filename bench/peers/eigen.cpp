// The workloads that Eigen can express, a row at a time and with every size known to the compiler. They read the arrays
// that `weft_bench export` wrote below the folder in WEFT_BENCH_ARRAYS.
#include <Eigen/Core>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <vector>

#include "../workload.hpp"

namespace {

using array = Eigen::ArrayXf;

class eigen_workload : public bench::workload {
 public:
  eigen_workload(const char* name, const bench::settings& options, Eigen::Index results) : result_(results) {
    const char* const root = std::getenv("WEFT_BENCH_ARRAYS");
    folder_ = std::filesystem::path(root == nullptr ? "." : root) / name;
    Eigen::setNbThreads(options.threads);
  }

  void list_arrays(const bench::array_sink&) override {}
  void list_result(const bench::array_sink& sink) override {
    sink("result", std::as_bytes(std::span(result_.data(), result_.size())));
  }
  std::string profile() override { return {}; }

 protected:
  [[nodiscard]] array read(const std::string& name) const {
    const auto bytes = static_cast<std::streamsize>(std::filesystem::file_size(folder_ / name));
    array values(bytes / 4);
    std::ifstream(folder_ / name, std::ios::binary).read(reinterpret_cast<char*>(values.data()), bytes);
    return values;
  }

  // Eigen keeps fixed sizes on the stack, so only small ones are.
  template <int Rows, int Columns> static auto matrix(array& x) {
    constexpr bool fixed = Rows * Columns <= 10'000;
    using type = Eigen::Matrix<float, fixed ? Rows : Eigen::Dynamic, fixed ? Columns : Eigen::Dynamic, Eigen::RowMajor>;
    return Eigen::Map<type, Eigen::AlignedMax>(x.data(), Rows, Columns);
  }

  array result_;
  std::filesystem::path folder_;
};

template <int Rows, int Columns> struct gelu_chain : eigen_workload {
  gelu_chain(const char* name, const bench::settings& options) : eigen_workload(name, options, Rows * Columns) {}
  array x = read("input/0"), gate = read("input/1"), bias = read("bias");

  void run() override {
    for (int at = 0; at < Rows * Columns; at += Columns) {
      const auto z = x.segment(at, Columns) + bias;
      result_.segment(at, Columns) =
          0.5F * z * (1 + (0.7978845608F * (z + 0.044715F * z.cube())).tanh()) * gate.segment(at, Columns) +
          x.segment(at, Columns);
    }
  }
};

template <int Rows, int Columns> struct layer_norm : eigen_workload {
  layer_norm(const char* name, const bench::settings& options) : eigen_workload(name, options, Rows * Columns) {}
  array x = read("input/0"), gamma = read("norm/gamma"), beta = read("norm/beta");

  void run() override {
    for (int at = 0; at < Rows * Columns; at += Columns) {
      const auto deviations = x.segment(at, Columns) - x.segment(at, Columns).mean();
      const float scale = 1 / std::sqrt(deviations.square().mean() + 1e-5F);
      result_.segment(at, Columns) = deviations * scale * gamma + beta;
    }
  }
};

template <int Rows, int Columns> struct softmax : eigen_workload {
  softmax(const char* name, const bench::settings& options) : eigen_workload(name, options, Rows * Columns) {}
  array x = read("input/0");

  void run() override {
    for (int at = 0; at < Rows * Columns; at += Columns) {
      auto powers = result_.segment(at, Columns);
      powers = (x.segment(at, Columns) - x.segment(at, Columns).maxCoeff()).exp();
      powers *= 1 / powers.sum();
    }
  }
};

template <int Size> struct adam_update : eigen_workload {
  adam_update(const char* name, const bench::settings& options) : eigen_workload(name, options, 0) {
    result_ = read("weights");
  }
  array gradient = read("input/0"), m = array::Zero(Size), v = array::Zero(Size);
  int step = 0;

  // In pieces that stay in the cache for all three statements.
  void run() override {
    constexpr int piece = 256;
    static_assert(Size % piece == 0);
    ++step;
    const auto rate = static_cast<float>(0.001 * std::sqrt(1 - std::pow(0.999, step)) / (1 - std::pow(0.9, step)));
    for (int at = 0; at < Size; at += piece) {
      m.segment<piece>(at) += 0.1F * (gradient.segment<piece>(at) - m.segment<piece>(at));
      v.segment<piece>(at) += 0.001F * (gradient.segment<piece>(at).square() - v.segment<piece>(at));
      result_.segment<piece>(at) -= rate * m.segment<piece>(at) / (v.segment<piece>(at).sqrt() + 1e-8F);
    }
  }
};

template <int Batch, int Side, int Channels> struct space_to_depth : eigen_workload {
  space_to_depth(const char* name, const bench::settings& options)
      : eigen_workload(name, options, Batch * Side * Side * Channels) {}
  array x = read("input/0");

  void run() override {
    constexpr int pair = 2 * Channels, line = Side * Channels;
    for (int top = 0, to = 0; top < x.size(); top += 2 * line) {
      for (int from = top; from < top + line; from += pair, to += 2 * pair) {
        result_.segment<pair>(to) = x.segment<pair>(from) * 0.5F + 1;
        result_.segment<pair>(to + pair) = x.segment<pair>(from + line) * 0.5F + 1;
      }
    }
  }
};

template <int Height, int Width> struct parallel_stack : eigen_workload {
  static constexpr int count = 8, size = Height * Width * 3;
  parallel_stack(const char* name, const bench::settings& options) : eigen_workload(name, options, count * size) {
    for (int i = 0; i < count; ++i) images[i] = read("input/" + std::to_string(i));
  }
  array images[count];

  void run() override {
    for (int i = 0; i < count; ++i) result_.segment(i * size, size) = (images[i] * 2 + 1).max(0.0F).min(255.0F);
  }
};

template <int Groups, int Rows, int Columns> struct outer_moments : eigen_workload {
  outer_moments(const char* name, const bench::settings& options) : eigen_workload(name, options, Groups * Columns) {}
  array x = read("input/0"), squares{Columns}, largest{Columns};

  void run() override {
    for (int group = 0; group < Groups; ++group) {
      squares.setZero();
      largest = x.segment(group * Rows * Columns, Columns);
      for (int row = group * Rows; row < (group + 1) * Rows; ++row) {
        squares += x.segment(row * Columns, Columns).square();
        largest = largest.max(x.segment(row * Columns, Columns));
      }
      result_.segment(group * Columns, Columns) = squares / Rows + largest;
    }
  }
};

template <int Rows, int Depth, int Columns> struct matmul : eigen_workload {
  matmul(const char* name, const bench::settings& options) : eigen_workload(name, options, Rows * Columns) {}
  array a = read("input/0"), b = read("input/1");

  void run() override { matrix<Rows, Columns>(result_).noalias() = matrix<Rows, Depth>(a) * matrix<Depth, Columns>(b); }
};

template <int Batch, int In, int Out> struct dense : eigen_workload {
  dense(const char* name, const bench::settings& options) : eigen_workload(name, options, Batch * Out) {}
  array x = read("input/0"), kernel = read("dense/kernel"), bias = read("dense/bias");

  void run() override {
    auto y = matrix<Batch, Out>(result_);
    y.noalias() = matrix<Batch, In>(x) * matrix<In, Out>(kernel);
    y = (y.rowwise() + matrix<1, Out>(bias)).cwiseMax(0.0F);
  }
};

#define ADD_WORKLOAD(name, ...)                                                             \
  bench::add(name, [](const bench::settings& options) -> std::unique_ptr<bench::workload> { \
    return std::make_unique<__VA_ARGS__>(name, options);                                    \
  }),

[[maybe_unused]] const bool added[] = {
#include "eigen_workloads.inc"
};

}  // namespace
