// The workloads that Eigen can express, a row at a time and with every size known to the compiler. OpenMP divides the
// rows among threads. They read the arrays that `weft_bench export` wrote below the folder in WEFT_BENCH_ARRAYS.
#include <Eigen/Core>
#include <algorithm>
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
  eigen_workload(const char* name, const bench::settings& options, Eigen::Index results)
      : threads_(options.threads == 0 ? bench::max_threads() : options.threads), result_(results) {
    const char* const root = std::getenv("WEFT_BENCH_ARRAYS");
    folder_ = std::filesystem::path(root == nullptr ? "." : root) / name;
    Eigen::setNbThreads(threads_);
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

  // Calls body(at) for each multiple of `step` below `end`. One thread does not pay for a parallel region.
  void on_all_threads(int end, int step, auto body) const {
    if (threads_ == 1) {
      for (int at = 0; at < end; at += step) body(at);
      return;
    }
#ifdef _OPENMP
#pragma omp parallel for num_threads(threads_) schedule(static)
#endif
    for (int at = 0; at < end; at += step) body(at);
  }

  int threads_;
  array result_;
  std::filesystem::path folder_;
};

template <int Rows, int Columns> struct gelu_chain : eigen_workload {
  gelu_chain(const char* name, const bench::settings& options) : eigen_workload(name, options, Rows * Columns) {}
  array x = read("input/0"), gate = read("input/1"), bias = read("bias");

  void run() override {
    on_all_threads(Rows * Columns, Columns, [&](int at) {
      const auto z = x.segment(at, Columns) + bias;
      result_.segment(at, Columns) =
          0.5F * z * (1 + (0.7978845608F * (z + 0.044715F * z.cube())).tanh()) * gate.segment(at, Columns) +
          x.segment(at, Columns);
    });
  }
};

template <int Rows, int Columns> struct layer_norm : eigen_workload {
  layer_norm(const char* name, const bench::settings& options) : eigen_workload(name, options, Rows * Columns) {}
  array x = read("input/0"), gamma = read("norm/gamma"), beta = read("norm/beta");

  void run() override {
    on_all_threads(Rows * Columns, Columns, [&](int at) {
      const auto deviations = x.segment(at, Columns) - x.segment(at, Columns).mean();
      const float scale = 1 / std::sqrt(deviations.square().mean() + 1e-5F);
      result_.segment(at, Columns) = deviations * scale * gamma + beta;
    });
  }
};

template <int Rows, int Columns> struct softmax : eigen_workload {
  softmax(const char* name, const bench::settings& options) : eigen_workload(name, options, Rows * Columns) {}
  array x = read("input/0");

  void run() override {
    on_all_threads(Rows * Columns, Columns, [&](int at) {
      auto powers = result_.segment(at, Columns);
      powers = (x.segment(at, Columns) - x.segment(at, Columns).maxCoeff()).exp();
      powers *= 1 / powers.sum();
    });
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
    on_all_threads(Size, piece, [&](int at) {
      m.segment<piece>(at) += 0.1F * (gradient.segment<piece>(at) - m.segment<piece>(at));
      v.segment<piece>(at) += 0.001F * (gradient.segment<piece>(at).square() - v.segment<piece>(at));
      result_.segment<piece>(at) -= rate * m.segment<piece>(at) / (v.segment<piece>(at).sqrt() + 1e-8F);
    });
  }
};

template <int Batch, int Side, int Channels> struct space_to_depth : eigen_workload {
  space_to_depth(const char* name, const bench::settings& options)
      : eigen_workload(name, options, Batch * Side * Side * Channels) {}
  array x = read("input/0");

  void run() override {
    constexpr int pair = 2 * Channels, line = Side * Channels;
    on_all_threads(Batch * Side * line, 2 * line, [&](int top) {
      for (int from = top, to = top; from < top + line; from += pair, to += 2 * pair) {
        result_.segment<pair>(to) = x.segment<pair>(from) * 0.5F + 1;
        result_.segment<pair>(to + pair) = x.segment<pair>(from + line) * 0.5F + 1;
      }
    });
  }
};

template <int Height, int Width> struct parallel_stack : eigen_workload {
  static constexpr int count = 8, size = Height * Width * 3;
  parallel_stack(const char* name, const bench::settings& options) : eigen_workload(name, options, count * size) {
    for (int i = 0; i < count; ++i) images[i] = read("input/" + std::to_string(i));
  }
  array images[count];

  void run() override {
    on_all_threads(count, 1,
                   [&](int i) { result_.segment(i * size, size) = (images[i] * 2 + 1).max(0.0F).min(255.0F); });
  }
};

template <int Groups, int Rows, int Columns> struct outer_moments : eigen_workload {
  outer_moments(const char* name, const bench::settings& options) : eigen_workload(name, options, Groups * Columns) {}
  using row = Eigen::Array<float, Columns, 1>;
  array x = read("input/0");
  int parts = std::min(Rows, (threads_ + Groups - 1) / Groups);  // of each group, so that every thread has one
  Eigen::ArrayXXf all_squares{Columns, Groups* parts}, all_largest{Columns, Groups* parts};

  void run() override {
    on_all_threads(Groups * parts, 1, [&](int part) {
      const int first = part * Rows / parts, end = (part + 1) * Rows / parts;
      row squares = row::Zero(), largest = x.segment<Columns>(first * Columns);
      for (int at = first * Columns; at < end * Columns; at += Columns) {
        squares += x.segment<Columns>(at).square();
        largest = largest.max(x.segment<Columns>(at));
      }
      all_squares.col(part) = squares, all_largest.col(part) = largest;
    });
    for (int group = 0; group < Groups; ++group) {
      result_.segment(group * Columns, Columns) = all_squares.middleCols(group * parts, parts).rowwise().sum() / Rows +
                                                  all_largest.middleCols(group * parts, parts).rowwise().maxCoeff();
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
    on_all_threads(Batch, 1, [&](int row) { y.row(row) = (y.row(row) + matrix<1, Out>(bias)).cwiseMax(0.0F); });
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
