#pragma once

#include <complex>
#include <cstdint>
#include <variant>
#include <vector>

#include "fringekit/model/column.hpp"
#include "fringekit/model/visibilities.hpp"

namespace fringekit {

/// On a CPU the two mean the same memory.
enum class ArrayLocation { host, device };

/// Borrows the visibilities of one field and spectral window from the caller. Every array is dense and in C order, and
/// the header gives their extents.
struct VisibilityArrays {
  VisibilityHeader header;
  ArrayLocation location = ArrayLocation::host;  ///< Of all the arrays.

  double* uvw_m = nullptr;           ///< (row, 3).
  double* time = nullptr;            ///< (row, 2): the two parts of a JulianDate, at the middle of the integration.
  double* integration_s = nullptr;   ///< (row).
  std::int32_t* antenna1 = nullptr;  ///< (row): an index into the header's antennas, as is the next.
  std::int32_t* antenna2 = nullptr;

  std::variant<std::complex<float>*, std::complex<double>*> vis;  ///< (row, channel, correlation).
  float* weight = nullptr;                                        ///< The same shape. Null means that all are 1.
  std::uint8_t* flagged = nullptr;                                ///< The same shape. Null means that none is flagged.
};

namespace detail {

/// Lets arrays on the host stand where the pipeline takes a source, a sink or a column.
class ArrayVisibilities : public VisibilitySource, public VisibilitySink, public ModelColumn {
 public:
  ArrayVisibilities(VisibilityArrays arrays, ColumnMode mode);
  ArrayVisibilities(const ArrayVisibilities&) = delete;
  ArrayVisibilities& operator=(const ArrayVisibilities&) = delete;

  VisibilityArrays& arrays() { return arrays_; }

  const VisibilityHeader& header() const override { return arrays_.header; }
  void read_rows(std::int64_t first_row, std::int64_t count, std::vector<VisibilityRow>& rows) override;
  void read(const BlockRange& range, VisibilityBlock<float>& block) override;
  void read(const BlockRange& range, VisibilityBlock<double>& block) override;

  void begin(const VisibilityHeader& header) override;
  void write(const VisibilityBlock<float>& block) override;
  void write(const VisibilityBlock<double>& block) override;
  void finish() override {}

  const VisibilitySet& visibilities() const override { return set_; }
  std::int64_t rows_done() const override { return 0; }
  /// Gives the header the frame and the unit that the values have once the model has gone into them.
  void begin() override;
  void write(std::size_t part, const VisibilityBlock<float>& block) override;
  void write(std::size_t part, const VisibilityBlock<double>& block) override;
  std::optional<PolarisationFrame> frame_to_match() const override;
  void set_frame(PolarisationFrame frame) override { model_frame_ = frame; }

 protected:
  /// Points the arrays of the rows, or of the flags, at zeros of this object's own.
  void allocate_rows();
  void allocate_flags();

  std::size_t values() const;
  ColumnMode mode() const { return mode_; }

 private:
  template <class Real>
  void read_block(const BlockRange& range, VisibilityBlock<Real>& block);
  template <class Real>
  void write_block(const VisibilityBlock<Real>& block);
  template <class Real>
  void write_values(const VisibilityBlock<Real>& block, ColumnMode mode);

  VisibilityArrays arrays_;
  ColumnMode mode_;
  PolarisationFrame model_frame_ = PolarisationFrame::unknown;
  VisibilitySet set_;
  std::vector<double> row_numbers_;
  std::vector<std::int32_t> antennas_;
  std::vector<std::uint8_t> flagged_;
  std::vector<ApparentCentre> centres_;  // Of the rows that were written here, for a file that may follow.
};

}  // namespace detail

/// Owns visibilities in the host's memory, with `Real` being float or double. It serves as the sink of `simulate` and
/// as the source of `make_image`, and `predict` takes its `arrays()`.
template <class Real>
class MemoryVisibilities final : public detail::ArrayVisibilities {
 public:
  /// Holds nothing until it is used as a sink.
  MemoryVisibilities() : ArrayVisibilities({}, ColumnMode::write) {}

  /// Reads the whole of `source`.
  explicit MemoryVisibilities(VisibilitySource& source);

  /// Allocates all arrays for this header, and fills them with zeros.
  void begin(const VisibilityHeader& header) override;
  using ArrayVisibilities::begin;

  /// (row, channel, correlation).
  const std::vector<std::complex<Real>>& vis() const { return vis_; }

 private:
  std::vector<std::complex<Real>> vis_;
  std::vector<float> weight_;
};

}  // namespace fringekit
