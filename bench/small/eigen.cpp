// The small models in fixed-size Eigen. A step is not inlined into its caller, since a callback gets one at a time.
#include <Eigen/Dense>
#include <map>
#include <memory>

#include "contest.hpp"

namespace bench::small {
namespace {

// Each layer takes the next two arrays.
struct weight_reader {
  const weight_list& arrays;
  std::size_t taken = 0;

  const float* next() { return arrays.at(taken++).data(); }
};

// Eigen has two products. Which is faster depends on the sizes.
enum class product { blocked, lazy };

template <int Rows, int Columns = 1> using matrix = Eigen::Matrix<float, Rows, Columns>;

template <product Form> auto times(const auto& left, const auto& right) {
  if constexpr (Form == product::lazy) {
    return left.lazyProduct(right);
  } else {
    return left * right;
  }
}

// Eigen is column-major, so `kernel` has the memory of weft's [In, Out].
template <product Form, int In, int Out> struct dense {
  matrix<Out, In> kernel;
  matrix<Out> bias;

  explicit dense(weight_reader& weights) : kernel(weights.next()), bias(weights.next()) {}

  EIGEN_ALWAYS_INLINE matrix<Out> operator()(const matrix<In>& x) const {
    matrix<Out> y = bias;
    y.noalias() += times<Form>(kernel, x);
    return y;
  }

  // Of x followed by h, which need not be joined.
  EIGEN_ALWAYS_INLINE matrix<Out> operator()(float x, const matrix<In - 1>& h) const {
    matrix<Out> y = bias + kernel.col(0) * x;
    y.noalias() += times<Form>(kernel.template rightCols<In - 1>(), h);
    return y;
  }
};

template <product, int> struct increment {
  explicit increment(weight_reader&) {}
  [[gnu::noinline]] static void step(const float* in, float* out) { *out = *in + 1; }
};

template <product Form, int Units> struct mlp {
  dense<Form, 1, Units> first;
  dense<Form, Units, Units> second;
  dense<Form, Units, 1> last;

  explicit mlp(weight_reader& weights) : first(weights), second(weights), last(weights) {}

  [[gnu::noinline]] void step(const float* in, float* out) const {
    const matrix<Units> hidden = first(matrix<1>(*in)).array().tanh();
    *out = last(second(hidden).array().tanh())[0];
  }
};

template <product Form, int Units> struct lstm {
  dense<Form, 1 + Units, 4 * Units> gates;
  dense<Form, Units, 1> last;
  matrix<Units> c = matrix<Units>::Zero(), h = c;

  explicit lstm(weight_reader& weights) : gates(weights), last(weights) {}

  [[gnu::noinline]] void step(const float* in, float* out) {
    const matrix<4 * Units> all = gates(*in, h);
    const auto gate = [&](int number) { return all.template segment<Units>(number * Units).array(); };
    c = (gate(2) + 1).logistic() * c.array() + gate(0).logistic() * gate(1).tanh();
    h = gate(3).logistic() * c.array().tanh();
    *out = last(h)[0];
  }
};

template <product Form, int Units> struct gru {
  dense<Form, 1 + Units, 2 * Units> gates;
  dense<Form, 1 + Units, Units> candidate;
  dense<Form, Units, 1> last;
  matrix<Units> h = matrix<Units>::Zero();

  explicit gru(weight_reader& weights) : gates(weights), candidate(weights), last(weights) {}

  [[gnu::noinline]] void step(const float* in, float* out) {
    const matrix<2 * Units> both = gates(*in, h).array().logistic();
    const auto reset = both.template head<Units>().array(), update = both.template tail<Units>().array();
    h = update * h.array() + (1 - update) * candidate(*in, reset * h.array()).array().tanh();
    *out = last(h)[0];
  }
};

using signal = matrix<channels, block>;

// Its past is a window that moves along a longer buffer, so that it is seldom copied.
template <product Form> class dilated_layer {
 public:
  dilated_layer(weight_reader& weights, int dilation)
      : wide_(weights), mix_(weights), dilation_(dilation), past_((taps - 1) * dilation), now_(past_) {
    buffer_.setZero(channels, past_ + 32 * block);
  }

  void apply(signal& h) {
    if (now_ + block > buffer_.cols()) {
      buffer_.leftCols(past_) = buffer_.middleCols(now_ - past_, past_);
      now_ = past_;
    }
    buffer_.template middleCols<block>(now_) = h;
    signal z = wide_.bias.template replicate<1, block>();
    for (int tap = 0; tap < taps; ++tap) {
      z.noalias() += times<Form>(wide_.kernel.template middleCols<channels>(tap * channels),
                                 buffer_.template middleCols<block>(now_ - past_ + tap * dilation_));
    }
    z = z.array().tanh();
    h.colwise() += mix_.bias;
    h.noalias() += times<Form>(mix_.kernel, z);
    now_ += block;
  }

 private:
  dense<Form, taps * channels, channels> wide_;
  dense<Form, channels, channels> mix_;
  int dilation_, past_, now_;
  matrix<channels, Eigen::Dynamic> buffer_;
};

template <product Form, int Layers> struct dilated_stack {
  dense<Form, 1, channels> first;
  std::vector<dilated_layer<Form>> layers;
  dense<Form, channels, 1> last;

  explicit dilated_stack(weight_reader& weights) : first(weights), layers(layers_from(weights)), last(weights) {}

  static std::vector<dilated_layer<Form>> layers_from(weight_reader& weights) {
    std::vector<dilated_layer<Form>> all;
    all.reserve(Layers);
    for (int layer = 0; layer < Layers; ++layer) all.emplace_back(weights, 1 << layer);
    return all;
  }

  [[gnu::noinline]] void step(const float* in, float* out) {
    signal h = times<Form>(first.kernel, matrix<1, block>::Map(in));
    h.colwise() += first.bias;
    for (dilated_layer<Form>& layer : layers) layer.apply(h);
    matrix<1, block>::Map(out) = times<Form>(last.kernel, h).array() + last.bias[0];
  }
};

template <class Model, int Samples> filter filter_of(const weight_list& weights) {
  weight_reader reader{weights};
  return [model = std::make_shared<Model>(reader)](const float* in, float* out) {
    for (int at = 0; at < signal_length; at += Samples) model->step(in + at, out + at);
  };
}

template <template <product, int> class Model, int Size, int Samples = 1>
std::vector<filter> forms_of(const weight_list& weights) {
  return {filter_of<Model<product::blocked, Size>, Samples>(weights),
          filter_of<Model<product::lazy, Size>, Samples>(weights)};
}

template <int... Units> std::map<std::string, std::vector<filter> (*)(const weight_list&)> models_of_sizes() {
  return {{"x + 1", &forms_of<increment, 0>},
          {"MLP of " + std::to_string(Units), &forms_of<mlp, Units>}...,
          {"LSTM of " + std::to_string(Units), &forms_of<lstm, Units>}...,
          {"GRU of " + std::to_string(Units), &forms_of<gru, Units>}...,
          {"Dilated stack of 4 layers", &forms_of<dilated_stack, 4, block>},
          {"Dilated stack of 10 layers", &forms_of<dilated_stack, 10, block>}};
}

}  // namespace

std::vector<filter> eigen_forms(const std::string& name, const weight_list& weights) {
  return models_of_sizes<UNITS>().at(name)(weights);
}

}  // namespace bench::small
