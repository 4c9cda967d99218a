// When the ranks that run one program vote: before whatever is sent or written after a rank could have failed. So a
// check that fails on one rank prevents the same writes on all.
#pragma once

#include <exception>
#include <weft/mesh/detail/job.hpp>
#include <weft/runtime/session.hpp>

namespace weft::detail {
namespace mesh_impl {

class program_lockstep final : public exec::lockstep {
 public:
  static owned<exec::lockstep> make(const exec::executor& program, exec::program_variables& variables,
                                    const exec::session_state& state) {
    return owned<exec::lockstep>(new program_lockstep(program, variables, state));
  }

  void begin() override {
    job_ = &job::current("run");
    ++job_->depth;
    // Under a layout, draws that several ranks hold must be equal. A restore may have changed the seed and the stream.
    fingerprint_ = hash({program_hash_, shares_seed_ ? draws_.seed : 0, shares_stream_ ? draws_.stream : 0});
    last_check_ = none;
  }

  void reach(int number, bool runs) override {
    const step_facts& step = steps_[number];
    job_->progress_requests();
    if (step.communicates) fingerprint_ = mix(fingerprint_, runs ? 1 : 2);
    if (step.communicates && step.is_guarded) job_->needs_vote = true;
    if (step.communicates || step.writes || (last_check_ != none && !program_.undos.empty())) agree();
    if (step.checks > 0) last_check_ = number;
    if (step.checks > 0 || step.is_loop) job_->needs_vote = true;
  }

  // After a loop's iteration, some ranks may stop or fail where others go on.
  void end() override {
    agree();
    job_->needs_vote = --job_->depth > 0;
    if (job_->depth == 0) synchronize();
  }

  // Only the rank that failed knows which of a step's checks it was, so all undo what any of them would.
  void abandon() override {
    for (int offset = 0; last_check_ != none && offset < steps_[last_check_].checks; ++offset)
      variables_.undo_for(program_.steps[last_check_].first_check + offset);
  }

 private:
  struct step_facts {
    bool communicates;  // it is a collective, or a loop that has one
    bool is_guarded;    // it is in a branch, which ranks may take differently
    bool is_loop;
    bool writes;  // to anything but a temporary
    int checks;
  };

  program_lockstep(const exec::executor& program, exec::program_variables& variables, const exec::session_state& state)
      : program_(program.tables()), variables_(variables), space_(state.space()), draws_(state.draws()) {
    for (int number = 0; number < length_of(program_.steps); ++number) {
      const plan::step& step = program_.steps[number];
      const bool is_last = number + 1 == length_of(program_.steps);
      const int checks =
          (is_last ? length_of(program_.checks) : program_.steps[number + 1].first_check) - step.first_check;
      steps_.push({.communicates = program.is_collective_step(number),
                   .is_guarded = step.guard != always,
                   .is_loop = program.body_of(number) != nullptr,
                   .writes = writes(step),
                   .checks = checks});
      program_hash_ = mix(program_hash_, program_.kernel_irs[step.ir].id);
    }
    for (const plan::size& size : program_.sizes) program_hash_ = mix(program_hash_, static_cast<hash_t>(size.factor));
    for (const plan::variable_entry& variable : program_.variables) program_hash_ = mix(program_hash_, variable.id);
    shares_seed_ = program.lockstep_needs().has_layout && !program_.draws.empty();
    for (const plan::draw_entry& draw : program_.draws) shares_stream_ |= shares_seed_ && !draw.initializer;
  }

  [[nodiscard]] bool writes(const plan::step& step) const {
    for (const plan::access& access : program_.accesses.part(step.first_access, step.accesses)) {
      if (access.direction != plan::direction::read && program_.buffers[access.buffer].where != plan::storage::arena)
        return true;
    }
    return false;
  }

  // A GPU finds failed checks, and waits for other ranks, while the host goes on.
  void synchronize() const {
    if (space_.device() == nullptr) return;
    const watchdog::waiting guard(job_->timer);
    space_.synchronize();
  }

  void agree() {
    if (!job_->needs_vote) return;
    synchronize();
    try {
      job_->agree(fingerprint_);
    } catch (...) {
      abandon();
      throw;
    }
    last_check_ = none;
  }

  plan::program_tables program_;
  exec::program_variables& variables_;
  exec::memory_space space_;
  const exec::draw_state& draws_;
  bool shares_seed_ = false, shares_stream_ = false;
  constexpr_vector<step_facts> steps_;
  job* job_ = nullptr;
  hash_t program_hash_ = 0, fingerprint_ = 0;
  int last_check_ = none;
};

// Every rank calls this, which calls run(job). If it throws on one, it throws on all.
template <class Run> auto run_on_all_ranks(const char* operation, Run run) {
  job& this_job = job::current(operation);
  if (this_job.busy.exchange(true))
    fail(operation, "this rank is already in a run with other ranks; it can do one at a time");
  const struct release {
    job& owner;
    ~release() { owner.busy = false; }
  } at_exit{this_job};
  this_job.begin();
  try {
    auto result = run(this_job);
    this_job.agree(hash_text(operation));
    this_job.wait_for_requests();
    return result;
  } catch (const std::exception& failure) {
    this_job.report(failure.what());
    throw;
  } catch (...) {
    this_job.report("weft: mesh: an exception that is no std::exception");
    throw;
  }
}

}  // namespace mesh_impl

template <> struct collective_run_hook<true> {
  template <class Run> static auto run(Run run_here) {
    return mesh_impl::run_on_all_ranks("run", [&](mesh_impl::job&) { return run_here(); });
  }
};

}  // namespace weft::detail
