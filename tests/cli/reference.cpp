// Whole observations, from OSKAR's settings to the visibilities that it gave for them.

#include <gtest/gtest.h>

#include <cmath>
#include <complex>

#include "fringekit/io/configuration.hpp"
#include "fringekit/pipeline/simulate.hpp"
#include "reference/file.hpp"

namespace fringekit::test {
namespace {

using Samples = std::vector<std::complex<double>>;

class Memory : public VisibilitySink {
 public:
  void begin(const VisibilityHeader& announced) override {
    header = announced;
    rows.resize(header.rows);
    vis.assign(header.rows * header.frequency_hz.size() * header.correlations.size(), std::nan(""));
  }
  void write(const VisibilityBlock<float>& block) override { keep(block); }
  void write(const VisibilityBlock<double>& block) override { keep(block); }
  void finish() override {}

  VisibilityHeader header;
  std::vector<VisibilityRow> rows;
  Samples vis;

 private:
  template <class Real>
  void keep(const VisibilityBlock<Real>& block) {
    const auto [first_row, row_count, first_channel, channels] = block.range;
    const std::int64_t width = std::ssize(header.correlations);
    std::ranges::copy(block.rows, rows.begin() + first_row);
    for (std::int64_t row = 0; row < row_count; ++row) {
      std::copy_n(block.vis.begin() + row * channels * width, channels * width,
                  vis.begin() + ((first_row + row) * std::ssize(header.frequency_hz) + first_channel) * width);
    }
  }
};

Memory observe(const Simulation& simulation, FloatWidth precision) {
  Memory memory;
  RunOptions options;
  options.precision = precision;
  simulate(simulation, memory, options);
  return memory;
}

double relative_error(const Samples& got, const Samples& expected) {
  EXPECT_EQ(got.size(), expected.size());
  double error = 0;
  double norm = 0;
  for (std::size_t k = 0; k < expected.size(); ++k) {
    error += std::norm(got.at(k) - expected[k]);
    norm += std::norm(expected[k]);
  }
  return std::sqrt(error / norm);
}

void expect_same_rows(const Memory& got, const ReferenceFile& file) {
  const auto time_s = file.read("out/time");
  const auto antenna1 = file.read<std::int64_t>("out/antenna1");
  const auto antenna2 = file.read<std::int64_t>("out/antenna2");
  const auto uvw_m = file.read("out/uvw");
  EXPECT_EQ(got.header.frequency_hz, file.read("out/frequency"));
  ASSERT_EQ(got.rows.size(), time_s.size());
  for (std::size_t k = 0; k < time_s.size(); ++k) {
    const VisibilityRow& row = got.rows[k];
    ASSERT_EQ(row.antenna1, antenna1[k]) << "row " << k;
    ASSERT_EQ(row.antenna2, antenna2[k]) << "row " << k;
    ASSERT_NEAR((row.time.day - 2400000.5 + row.time.fraction) * 86400, time_s[k], 1e-5) << "row " << k;
    for (int axis = 0; axis < 3; ++axis) ASSERT_NEAR(row.uvw_m[axis], uvw_m[3 * k + axis], 1e-5) << "row " << k;
  }
}

/// OSKAR keeps a source's Q and U flat once it has a rotation measure. Three sources add up to one like that.
Sky with_oskar_fault(const Sky& sky) {
  Sky faulty;
  for (const Source& source : sky.sources) {
    const auto [i, q, u, v] = source.stokes_jy;
    Source part = source;
    part.stokes_jy = {i, 0, 0, v};
    faulty.sources.push_back(part);
    part.spectral_terms.clear();
    part.stokes_jy = {i, q, u, 0};
    faulty.sources.push_back(part);
    part.stokes_jy = {-i, 0, 0, 0};
    faulty.sources.push_back(part);
  }
  return faulty;
}

void check_observation(const ReferenceFile& file) {
  const std::filesystem::path folder = file.path().parent_path();
  Simulation simulation = read_configuration(folder / "settings.ini", {}).simulation;
  const auto expected = file.read<std::complex<double>>("out/vis_double");
  if (folder.filename() == "rm_with_spectrum") {
    EXPECT_GT(relative_error(observe(simulation, FloatWidth::double_precision).vis, expected), 0.01);
    simulation.sky = with_oskar_fault(simulation.sky);
  }
  for (const auto& [precision, name, tolerance] :
       {std::tuple{FloatWidth::double_precision, "double", 1e-6}, {FloatWidth::single_precision, "single", 2e-4}}) {
    const Memory got = observe(simulation, precision);
    expect_same_rows(got, file);
    const double error = relative_error(got.vis, expected);
    EXPECT_LT(error, tolerance) << "in " << name << " precision";
    testing::Test::RecordProperty(name, testing::PrintToString(error));
  }
}

const ReferenceKind observation("observation", check_observation);

}  // namespace
}  // namespace fringekit::test
