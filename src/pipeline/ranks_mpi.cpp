#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "fringekit/pipeline/mpi.hpp"
#include "pipeline/launch.hpp"
#include "stream/ranks.hpp"

namespace fringekit {
namespace detail {
namespace {

/// MPI counts in int.
template <class Visit>
void in_pieces(Bytes bytes, Visit visit) {
  constexpr std::size_t most = std::size_t{1} << 26;
  for (std::size_t done = 0; done < bytes.size(); done += most) {
    visit(bytes.data() + done, static_cast<int>(std::min(most, bytes.size() - done)));
  }
}

/// Sleeps for a tenth of the time so far, which bounds both the delay and the share of the core.
void wait_idly(MPI_Request& request) {
  using std::chrono::microseconds;
  const auto start = std::chrono::steady_clock::now();
  for (int done = 0; MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE), done == 0;) {
    const auto waited = std::chrono::duration_cast<microseconds>(std::chrono::steady_clock::now() - start);
    if (waited > microseconds(50)) std::this_thread::sleep_for(std::min(waited / 10, microseconds(2000)));
  }
}

class MpiCommunicator final : public Communicator {
 public:
  explicit MpiCommunicator(MPI_Comm given) {
    MPI_Comm_dup(given, &comm_);
    // Nothing can be agreed on once the network has failed.
    MPI_Comm_set_errhandler(comm_, MPI_ERRORS_ARE_FATAL);
  }

  ~MpiCommunicator() override {
    int ended = 0;
    MPI_Finalized(&ended);
    if (ended == 0) MPI_Comm_free(&comm_);
  }

  MpiCommunicator(const MpiCommunicator&) = delete;
  MpiCommunicator& operator=(const MpiCommunicator&) = delete;

  std::int64_t minimum(std::int64_t value) override {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_MIN, comm_, &request);
    wait_idly(request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return value;
  }

  void sum(Bytes values, Number number) override {
    MPI_Datatype type = number == Number::int64 ? MPI_INT64_T : number == Number::float32 ? MPI_FLOAT : MPI_DOUBLE;
    const int width = number == Number::float32 ? 4 : 8;
    in_pieces(values,
              [&](std::byte* at, int size) { MPI_Allreduce(MPI_IN_PLACE, at, size / width, type, MPI_SUM, comm_); });
  }

  void broadcast(Bytes bytes, int from) override {
    in_pieces(bytes, [&](std::byte* at, int size) { MPI_Bcast(at, size, MPI_BYTE, from, comm_); });
  }

  void send(Bytes bytes, int to) override {
    in_pieces(bytes, [&](std::byte* at, int size) { MPI_Send(at, size, MPI_BYTE, to, 0, comm_); });
  }

  void receive(Bytes bytes, int from, bool idle) override {
    in_pieces(bytes, [&](std::byte* at, int size) {
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Irecv(at, size, MPI_BYTE, from, 0, comm_, &request);
      if (idle) wait_idly(request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    });
  }

  bool allows_threads() const override {
    int level = MPI_THREAD_SINGLE;
    MPI_Query_thread(&level);
    return level >= MPI_THREAD_SERIALIZED;
  }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

}  // namespace

const bool built_with_mpi = true;

Ranks start_mpi() {
#ifdef OPEN_MPI
  // In a step of Slurm that offers no PMI, Open MPI would abort.
  if (std::getenv("PMIX_RANK") == nullptr && std::getenv("PMI_FD") == nullptr) return {};
#endif
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level);
  return ranks_of(MPI_COMM_WORLD);
}

int sum_over_node(std::span<int> counts) {
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Allreduce(MPI_IN_PLACE, counts.data(), static_cast<int>(counts.size()), MPI_INT, MPI_SUM, node);
  int ranks = 0;
  MPI_Comm_size(node, &ranks);
  MPI_Comm_free(&node);
  return ranks;
}

void stop_mpi() {
  int started = 0;
  MPI_Initialized(&started);
  if (started == 0) return;
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}

}  // namespace detail

Ranks ranks_of(MPI_Comm communicator) {
  int rank = 0;
  int count = 0;
  MPI_Comm_rank(communicator, &rank);
  MPI_Comm_size(communicator, &count);
  return detail::Communicator::make_ranks(std::make_shared<detail::MpiCommunicator>(communicator), rank, count);
}

}  // namespace fringekit
