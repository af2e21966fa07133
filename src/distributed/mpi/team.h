// All that twiddle asks of MPI.
#pragma once

#include <string>
#include <vector>

#include <mpi.h>

#include "core/function_ref.h"
#include "core/team.h"
#include "twiddle/distributed.h"

namespace twiddle::distributed {

class MpiTeam final : public Team {
 public:
  /// MPI counts in 32 bits, so longer messages go in pieces of `most_message_bytes`.
  explicit MpiTeam(Communicator communicator, Index most_message_bytes = Index{1} << 30);
  MpiTeam(const MpiTeam&) = delete;
  MpiTeam& operator=(const MpiTeam&) = delete;
  ~MpiTeam() override;

  int rank() const override { return rank_; }
  int ranks() const override { return ranks_; }

  void send(int peer, std::span<const std::byte> bytes) override;
  void receive(int peer, std::span<std::byte> bytes) override;
  void finish() override;

  /// Runs `prepare`, which says what this rank is about to do. If it throws on any rank, or the
  /// ranks say different things, all throw the same error.
  void agree(FunctionRef<std::string()> prepare);

  /// Each rank's value, in order, so that all can reduce them to the same bits.
  std::vector<double> gather(double value);

 private:
  std::string broadcast(std::string text, int root);

  MPI_Comm communicator_ = MPI_COMM_NULL;
  int rank_ = 0;
  int ranks_ = 1;
  Index most_message_bytes_;
  std::vector<MPI_Request> requests_;
};

}  // namespace twiddle::distributed
