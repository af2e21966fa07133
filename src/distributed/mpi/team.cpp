#include "distributed/mpi/team.h"

#include <array>

#include "core/check.h"

namespace twiddle::distributed {
namespace {

void check(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  fail(ErrorKind::device_failure, "MPI failed: {}", quote(text.data()));
}

bool is_running() {
  int has_started = 0;
  int has_ended = 0;
  MPI_Initialized(&has_started);
  MPI_Finalized(&has_ended);
  return has_started != 0 && has_ended == 0;
}

}  // namespace

MpiTeam::MpiTeam(Communicator communicator, Index most_message_bytes)
    : most_message_bytes_(most_message_bytes) {
  require_running();
  MPI_Comm given = MPI_Comm_f2c(communicator.fortran_handle);
  require(given != MPI_COMM_NULL && given != MPI_Comm{},
          "the communicator is null; expected one that holds this rank");
  int joins_groups = 0;
  check(MPI_Comm_test_inter(given, &joins_groups));
  require(joins_groups == 0, "the communicator joins two groups; expected an intracommunicator");
  check(MPI_Comm_dup(given, &communicator_));
  MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_RETURN);
  MPI_Comm_rank(communicator_, &rank_);
  MPI_Comm_size(communicator_, &ranks_);
}

MpiTeam::~MpiTeam() {
  if (is_running()) MPI_Comm_free(&communicator_);
}

void MpiTeam::send(int peer, std::span<const std::byte> bytes) {
  for (Index at = 0; at < std::ssize(bytes); at += most_message_bytes_) {
    const auto count =
        static_cast<int>(std::min<Index>(std::ssize(bytes) - at, most_message_bytes_));
    check(
        MPI_Isend(&bytes[at], count, MPI_BYTE, peer, 0, communicator_, &requests_.emplace_back()));
  }
}

void MpiTeam::receive(int peer, std::span<std::byte> bytes) {
  for (Index at = 0; at < std::ssize(bytes); at += most_message_bytes_) {
    const auto count =
        static_cast<int>(std::min<Index>(std::ssize(bytes) - at, most_message_bytes_));
    check(
        MPI_Irecv(&bytes[at], count, MPI_BYTE, peer, 0, communicator_, &requests_.emplace_back()));
  }
}

void MpiTeam::finish() {
  const int code =
      MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
  requests_.clear();
  check(code);
}

void MpiTeam::require_running() const {
  if (is_running()) return;
  fail(ErrorKind::unavailable,
       "MPI is not running: it has not started, has ended, or is another library than twiddle's");
}

void MpiTeam::reduce_to_largest(std::span<std::int64_t> values) {
  check(MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_INT64_T,
                      MPI_MAX, communicator_));
}

std::vector<double> MpiTeam::gather(double value) {
  std::vector<double> values(ranks_);
  check(MPI_Allgather(&value, 1, MPI_DOUBLE, values.data(), 1, MPI_DOUBLE, communicator_));
  return values;
}

std::string MpiTeam::broadcast(std::string text, int root) {
  auto length = static_cast<int>(text.size());
  check(MPI_Bcast(&length, 1, MPI_INT, root, communicator_));
  text.resize(length);
  check(MPI_Bcast(text.data(), length, MPI_CHAR, root, communicator_));
  return text;
}

}  // namespace twiddle::distributed
