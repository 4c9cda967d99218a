// When the ranks that run one program vote: before whatever is sent or written while the job is in doubt. So a check
// that fails on one rank prevents the same writes on all.
#pragma once

#include <exception>
#include <weft/mesh/detail/job.hpp>
#include <weft/runtime/session.hpp>

namespace weft::detail {
namespace mesh_impl {

class program_lockstep final : public lockstep {
 public:
  static owned<lockstep> make(const executor& program, program_variables& variables, const session_state& state) {
    return owned<lockstep>(new program_lockstep(program, variables, state));
  }

  void begin() override {
    job_ = &job::current("run");
    ++job_->depth;
    // Under a layout, draws that several ranks hold must be equal. A restore may have changed the seed and the stream.
    place_ = hash({identity_, shares_seed_ ? draws_.seed : 0, shares_stream_ ? draws_.stream : 0});
    last_check_ = none;
  }

  void reach(int number, bool runs) override {
    const duty& own = duties_[number];
    job_->advance_sums();
    if (own.is_joint) place_ = mix(place_, runs ? 1 : 2);
    if (own.is_joint && own.is_guarded) job_->in_doubt = true;
    if (own.is_joint || own.writes || (last_check_ != none && !program_.undos.empty())) agree();
    if (own.checks > 0) last_check_ = number;
    if (own.checks > 0 || own.is_loop) job_->in_doubt = true;
  }

  // After a loop's iteration, some ranks may stop or fail where others go on.
  void end() override {
    agree();
    job_->in_doubt = --job_->depth > 0;
    if (job_->depth == 0) settle();
  }

  // Only the rank that failed knows which of a step's checks it was, so all undo what any of them would.
  void abandon() override {
    for (int k = 0; last_check_ != none && k < duties_[last_check_].checks; ++k)
      variables_.undo_for(program_.steps[last_check_].first_check + k);
  }

 private:
  struct duty {
    bool is_joint, is_guarded, is_loop, writes;
    int checks;
  };

  program_lockstep(const executor& own, program_variables& variables, const session_state& state)
      : program_(own.tables()), variables_(variables), space_(state.space()), draws_(state.draws()) {
    for (int number = 0; number < length_of(program_.steps); ++number) {
      const plan::step& s = program_.steps[number];
      const bool is_last = number + 1 == length_of(program_.steps);
      const int checks =
          (is_last ? length_of(program_.checks) : program_.steps[number + 1].first_check) - s.first_check;
      duties_.push({own.is_joint(number), s.guard != always, own.body_of(number) != nullptr, writes(s), checks});
      identity_ = mix(identity_, program_.kernel_irs[s.ir].id);
    }
    for (const plan::size& size : program_.sizes) identity_ = mix(identity_, static_cast<hash_t>(size.factor));
    for (const plan::variable_entry& variable : program_.variables) identity_ = mix(identity_, variable.id);
    shares_seed_ = own.joint().has_layout && !program_.draws.empty();
    for (const plan::draw_entry& draw : program_.draws) shares_stream_ |= shares_seed_ && !draw.initializer;
  }

  [[nodiscard]] bool writes(const plan::step& s) const {
    for (const plan::access& a : program_.accesses.part(s.first_access, s.accesses)) {
      if (a.way != plan::direction::read && program_.buffers[a.buffer].where != plan::storage::arena) return true;
    }
    return false;
  }

  // A GPU finds failed checks, and waits for other ranks, while the host goes on.
  void settle() const {
    if (space_.device() == nullptr) return;
    const watchdog::waiting guard(job_->dog);
    space_.settle();
  }

  void agree() {
    if (!job_->in_doubt) return;
    settle();
    try {
      job_->agree(place_);
    } catch (...) {
      abandon();
      throw;
    }
    last_check_ = none;
  }

  plan::program_tables program_;
  program_variables& variables_;
  memory_space space_;
  const draw_state& draws_;
  bool shares_seed_ = false, shares_stream_ = false;
  constexpr_vector<duty> duties_;
  job* job_ = nullptr;
  hash_t identity_ = 0, place_ = 0;
  int last_check_ = none;
};

// run(job), which every rank calls. If it throws on one, it throws on all.
template <class Run> auto together(const char* operation, Run run) {
  job& own = job::current(operation);
  if (own.busy.exchange(true))
    fail(operation, "this rank is already in a run with other ranks; it can do one at a time");
  const struct release {
    job& held;
    ~release() { held.busy = false; }
  } at_exit{own};
  own.begin();
  try {
    auto result = run(own);
    own.agree(hash_text(operation));
    own.finish_sums();
    return result;
  } catch (const std::exception& failure) {
    own.report(failure.what());
    throw;
  } catch (...) {
    own.report("weft: mesh: an exception that is no std::exception");
    throw;
  }
}

}  // namespace mesh_impl

template <class Run> auto run_jointly(Run run) {
  return mesh_impl::together("run", [&](mesh_impl::job&) { return run(); });
}

}  // namespace weft::detail
