#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "fringekit/model/visibilities.hpp"

namespace fringekit::detail {

/// Where a new file is written.
struct WritingPlace {
  std::filesystem::path path;
  /// Whether flushed samples are to outlast a writer that is not closed. It may then use `path` with any extension.
  bool resumable = false;
  /// To go on from an earlier writer's samples: the first block that it took, which shaped the file.
  std::optional<BlockRange> earlier_first_block;
};

/// One format's part of a VisibilitySink. Its caller has checked the blocks and the order of the calls.
class VisibilityWriter {
 public:
  virtual ~VisibilityWriter() = default;

  virtual double sample_bytes(const VisibilityHeader& header) const = 0;
  virtual void begin(const WritingPlace& place, const VisibilityHeader& header) = 0;

  /// A block without `vis` gives the rows of samples that an earlier writer left.
  virtual void write(const VisibilityBlock<float>& block) = 0;
  virtual void write(const VisibilityBlock<double>& block) = 0;

  /// Hands the samples to the system, and says which file holds them. However the process then ends, a later writer can
  /// take them up, provided that no block had weights or flags.
  virtual std::filesystem::path flush() = 0;
  virtual void close() = 0;

  /// Of a whole file of this format. Throws InputError.
  virtual std::string history_of(const std::filesystem::path& path) const = 0;
};

/// Messages call the file `name`.
std::unique_ptr<VisibilityWriter> make_uvh5_writer(const std::string& name);
std::unique_ptr<VisibilityWriter> make_measurement_set_writer(const std::string& name);

}  // namespace fringekit::detail
