#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <future>
#include <optional>
#include <utility>
#include <vector>

#include "fringekit/pipeline/simulate.hpp"
#include "pipeline/simulate/block_simulator.hpp"
#include "pipeline/simulate/flags.hpp"
#include "pipeline/simulate/part.hpp"
#include "stream/ranks.hpp"

namespace fringekit::detail {

class Laps {
 public:
  /// Seconds since the last call, or since the start.
  double next() {
    const auto before = std::exchange(last_, std::chrono::steady_clock::now());
    return std::chrono::duration<double>(last_ - before).count();
  }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

using SharedSinkMaker = std::function<std::shared_ptr<VisibilitySink>(std::int64_t part)>;

/// Takes a simulation's blocks from the ranks' devices to its sinks. As many parts as there are ranks are written at
/// once, each by a leader. In a round, a leader and its followers compute a block each, and the leader writes them.
template <class Real>
class Streamer {
 public:
  Streamer(const Scene& scene, const BlockPlan& plan, VisibilityHeader header, const RunOptions& options, Laps& laps)
      : scene_(scene),
        plan_(plan),
        header_(std::move(header)),
        options_(options),
        ranks_(options.ranks),
        laps_(laps),
        simulator_(scene, plan) {}

  /// Sets the summary's `times` and `blocks_kept`.
  void run(Index parts, const SharedSinkMaker& make_sink, SimulationSummary& summary) {
    for (Index first = 0; first < parts; first += leaders_) {
      leaders_ = static_cast<int>(std::min<Index>(ranks_.count(), parts - first));
      const Index index = first + ranks_.rank() % leaders_;
      part_.emplace(scene_, plan_, index, parts);
      if (ranks_.rank() < leaders_) sink_ = make_sink(index);
      begin_part();
      if (sink_) summary.blocks_kept += std::ranges::count(kept_, 1);
      times_.preparing_s += laps_.next();
      stream(
          [&](double share) { return (static_cast<double>(first) + share * leaders_) / static_cast<double>(parts); });
      laps_.next();
      if (sink_) std::exchange(sink_, nullptr)->finish();
      times_.writing_s += laps_.next();
    }
    ranks_.sum(std::span(&summary.blocks_kept, 1));
    summary.times = times_;
  }

 private:
  /// The block of each rank that works on this part, the leader's first. The last round may have fewer, or none.
  using Round = std::vector<BlockRange>;

  std::size_t place_of(int rank) const { return rank / leaders_; }
  Index members() const { return ceil_div(ranks_.count() - ranks_.rank() % leaders_, leaders_); }
  bool has_block(const Round& round, int rank) const { return place_of(rank) < round.size(); }

  void begin_part() {
    kept_.assign(part_->blocks(), 0);
    next_block_ = 0;
    if (sink_) {
      header_.rows = part_->rows();
      sink_->begin(header_);
      for (Index number = 0; number < part_->blocks(); ++number)
        kept_[number] = sink_->has_samples(part_->block(number));
      for (Index spell = 0; spell < part_->spells(); ++spell) give_rows_of_kept_blocks(spell);
    }
    scatter(ranks_, leaders_, {bytes_of(kept_)}, [&](int /*rank*/) { return Buffers{bytes_of(kept_)}; });
  }

  void give_rows_of_kept_blocks(Index spell) {
    VisibilityBlock<Real> block;
    for (Index band = 0; band < part_->bands(); ++band) {
      if (kept_[part_->number(spell, band)] == 0) continue;
      block.range = part_->block(part_->number(spell, band));
      // Neighbouring bands go as one block, unless its flags would take more memory than was planned.
      for (; !header_.has_flags && band + 1 < part_->bands() && kept_[part_->number(spell, band + 1)] != 0; ++band) {
        block.range.channels += part_->block(part_->number(spell, band + 1)).channels;
      }
      while (std::ssize(block.rows) < block.range.rows) {
        const Index row = part_->first_row() + block.range.first_row + std::ssize(block.rows);
        scene_.append_rows(scene_.moment(row / rows_per_time(scene_.simulation())), block.rows);
      }
      write(block);
    }
  }

  void write(VisibilityBlock<Real>& block) {
    if (header_.has_flags) flag_samples(scene_, part_->in_observation(block.range), block.flagged);
    sink_->write(block);
  }

  Round next_round() {
    Round round;
    for (; next_block_ < part_->blocks() && std::ssize(round) < members(); ++next_block_) {
      if (kept_[next_block_] == 0) round.push_back(part_->block(next_block_));
    }
    return round;
  }

  void start(const Round& round) {
    if (has_block(round, ranks_.rank())) simulator_.start(part_->in_observation(round[place_of(ranks_.rank())]));
  }

  /// One of the host's blocks is delivered on a thread of its own, while the next is computed and copied to the other.
  template <class Fraction>
  void stream(Fraction fraction_of_run) {
    const Index rounds = ranks_.maximum(ceil_div(std::ranges::count(kept_, 0), members()));
    std::future<double> delivery;
    try {
      Round next = next_round();
      for (Index done = 0; done < rounds; ++done) {
        Round round = std::exchange(next, next_round());
        VisibilityBlock<Real>& block = blocks_[done % 2];
        if (done == 0 || !computes_while_copying) start(round);
        if (has_block(round, ranks_.rank())) fetch(block, next);
        if (delivery.valid()) times_.writing_s += delivery.get();
        delivery = std::async(launch_policy(ranks_), [this, &block, round] { return deliver(round, block); });
        if (options_.progress) {
          options_.progress(fraction_of_run(static_cast<double>(done + 1) / static_cast<double>(rounds)));
        }
        laps_.next();
      }
    } catch (...) {
      // What the delivery throws comes first: it may have heard of another rank's failure.
      if (delivery.valid()) delivery.get();
      throw;
    }
    if (delivery.valid()) times_.writing_s += delivery.get();
  }

  void fetch(VisibilityBlock<Real>& block, const Round& next) {
    simulator_.wait(block);
    block.range.first_row -= part_->first_row();
    if (computes_while_copying) start(next);
    times_.computing_s += laps_.next();
    simulator_.copy(block);
    times_.copying_s += laps_.next();
  }

  /// A leader takes its followers' blocks into its own, so that its memory does not grow with their number.
  double deliver(const Round& round, VisibilityBlock<Real>& block) {
    Laps own;
    const auto buffers = [&](int rank) {
      return has_block(round, rank) ? Buffers{bytes_of(block.rows), bytes_of(block.vis)} : Buffers{};
    };
    const auto place = [&](int rank) {
      if (has_block(round, rank)) {
        block.range = round[place_of(rank)];
        block.rows.resize(block.range.rows);
        block.vis.resize(block.range.rows * block.range.channels * correlation_count(scene_.observation()));
      }
      return buffers(rank);
    };
    const auto take = [&](int rank) {
      if (has_block(round, rank)) write(block);
    };
    if (sink_) take(ranks_.rank());
    gather(ranks_, leaders_, buffers(ranks_.rank()), place, take);
    return own.next();
  }

  const Scene& scene_;
  const BlockPlan& plan_;
  VisibilityHeader header_;
  const RunOptions& options_;
  const Ranks& ranks_;
  Laps& laps_;
  BlockSimulator<Real> simulator_;
  std::array<VisibilityBlock<Real>, 2> blocks_;
  RunTimes times_;

  int leaders_ = 1;
  std::optional<Part> part_;
  std::shared_ptr<VisibilitySink> sink_;  // Of a leader.
  std::vector<std::uint8_t> kept_;        // For each block, whether an earlier run left its samples.
  Index next_block_ = 0;
};

}  // namespace fringekit::detail
