// Whether the program is one of several tasks, and whether they can work as one.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <string>

#include "fringekit/core/error.hpp"
#include "model/host_limits.hpp"
#include "pipeline/launch.hpp"
#include "pipeline/threads.hpp"
#include "stream/cores.hpp"

namespace fringekit {
namespace detail {
namespace {

bool is_set(const char* name) { return std::getenv(name) != nullptr; }

long value_of(const char* name) {
  const char* const text = std::getenv(name);
  return text != nullptr ? std::strtol(text, nullptr, 10) : 0;
}

/// The variable in which a launcher gives a task its number, if it does not say how many there are.
const char* lone_rank_variable() {
  if (is_set("PALS_RANKID")) return "PALS_RANKID";
  const bool counts = std::ranges::any_of(std::array{"OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"}, is_set);
  return is_set("PMIX_RANK") && !counts ? "PMIX_RANK" : nullptr;
}

/// The variable that shows several tasks, as NAME=VALUE. A batch script of Slurm is no step, and so has none.
std::optional<std::string> sign_of_several() {
  const auto shown = [](const char* name) { return std::string(name) + '=' + std::to_string(value_of(name)); };
  for (const char* count : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (value_of(count) > 1) return shown(count);
  }
  if (const char* rank = lone_rank_variable(); rank != nullptr && value_of(rank) > 0) return shown(rank);
  return std::nullopt;
}

Ranks& launched() {
  static Ranks ranks;
  return ranks;
}

std::optional<NodeShare> agreed_share;

NodeShare agree_on_share() {
  const std::vector<int> own = usable_cores();
  std::vector<int> users = own;
  NodeShare share{sum_over_node(users), 0};
  for (std::size_t core = 0; core < own.size(); ++core) share.cores += own[core] != 0 ? 1.0 / users[core] : 0;
  return share;
}

int tasks_on_node() {
  // Slurm's is a list such as 4(x2),3, whose first count is the largest.
  for (const char* count : {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "MV2_COMM_WORLD_LOCAL_SIZE",
                            "PALS_LOCAL_SIZE", "SLURM_STEP_TASKS_PER_NODE"}) {
    if (value_of(count) > 0) return static_cast<int>(std::min<long>(value_of(count), most_cores));
  }
  return 1;
}

}  // namespace

NodeShare node_share() {
  if (agreed_share) return *agreed_share;
  const int tasks = tasks_on_node();
  const auto own = static_cast<double>(std::ranges::count(usable_cores(), 1));
  return {tasks, tasks == 1 ? own : std::min(own, static_cast<double>(cpuset_cores()) / tasks)};
}

}  // namespace detail

Launch::Launch() {
  detail::choose_worker_threads();
  if (detail::value_of("FRINGEKIT_INDEPENDENT_TASKS") != 0) return;
  const std::optional<std::string> sign = detail::sign_of_several();
  if (!sign && detail::lone_rank_variable() == nullptr) return;
  detail::launched() = detail::start_mpi();
  if (detail::launched().count() > 1) {
    detail::agreed_share = detail::agree_on_share();
    detail::choose_worker_threads();
  }
  if (!sign || detail::launched().count() > 1) return;
  detail::launched() = {};
  detail::stop_mpi();
  throw InputError("started as one of several tasks (" + *sign + "), but " +
                   (detail::built_with_mpi
                        ? "MPI finds no other, so each would do all the work; use the launcher of the MPI "
                          "that fringekit was built with, or srun --mpi=pmix"
                        : "this build has no MPI; configure it with -DFRINGEKIT_MPI=ON") +
                   ". If each task has files of its own, set FRINGEKIT_INDEPENDENT_TASKS=1");
}

Launch::~Launch() {
  detail::launched() = {};
  detail::stop_mpi();
}

const Ranks& launched_ranks() { return detail::launched(); }

}  // namespace fringekit
