#include <gmock/gmock.h>

#include "fringekit/predict/antennas.hpp"
#include "fringekit/predict/rows.hpp"
#include "support/profiling.hpp"
#include "validation/arrays.hpp"

namespace fringekit::test {
namespace {

using Exec = Kokkos::DefaultExecutionSpace;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;
using testing::ThrowsMessage;

RowIndices<> indices(const std::vector<std::int32_t>& values) {
  return to_device<std::int32_t*, Exec>(values, values.size());
}

/// What the library allocates under its own labels while `work` runs.
template <class Work>
Index bytes_allocated_by(const Work& work) {
  const ProfilingLog log;
  work();
  return log.bytes_allocated();
}

/// Sources of 1 and 2 Jy at the phase centre, three rows of two antennas, and one channel.
class PredictorContract : public testing::Test {
 protected:
  PredictorContract() {
    sky.lmn = to_device<double**, Exec>(std::vector<double>{0, 0, 1, 0, 0, 1}, 2, 3);
    sky.stokes = to_device<float**, Exec>(std::vector<double>{1, 2}, 2, 1);
    instrument.parallactic_angle_rad = Array<double**>("angle", 1, 2);
    rows = {Array<double**>("uvw", 3, 3), indices({0, 0, 0}), indices({0, 1, 1}), indices({1, 0, 1})};
    snapshot.antenna_uvw_m = Array<double**>("antenna uvw", 2, 3);
    snapshot.antenna1 = rows.antenna1;
    snapshot.antenna2 = rows.antenna2;
  }

  void TearDown() override { Kokkos::fence(); }

  void by_row() { row_predictor.predict(sky, instrument, rows, device_frequency_hz, vis); }
  void by_antenna() { antenna_predictor.predict(sky, instrument, snapshot, frequency_hz, vis); }

  std::vector<double> xx() const {
    const auto all = to_host<std::complex<double>>(vis);
    return {all[0].real(), all[4].real(), all[8].real()};
  }

  template <class Matcher>
  void expect_both_refuse(const Matcher& message) {
    EXPECT_THAT([&] { by_row(); }, ThrowsMessage<InputError>(message));
    EXPECT_THAT([&] { by_antenna(); }, ThrowsMessage<InputError>(message));
  }

  const PredictorShape shape{2, false};
  SkyComponents<float> sky;
  Instrument<float> instrument;
  PredictionRows<> rows;
  Snapshot<> snapshot;
  std::vector<double> frequency_hz{1e9};
  Frequencies<> device_frequency_hz = to_device<double*, Exec>(frequency_hz, 1);
  RowVisibilities<float> vis{"vis", 3, 1, 2, 2};
  RowPredictor<float> row_predictor{Exec(), shape};
  AntennaPredictor<float> antenna_predictor{Exec(), shape};
};

TEST_F(PredictorContract, CallsAddToWhatIsThere) {
  by_row();
  by_antenna();
  snapshot.sources = indices({1});
  by_antenna();
  by_row();
  EXPECT_THAT(xx(), ElementsAre(11, 11, 11));
}

TEST_F(PredictorContract, OnlyConstructorsAllocateAndNoMoreThanAnnounced) {
  EXPECT_EQ(bytes_allocated_by([&] { by_row(); }) + bytes_allocated_by([&] { by_antenna(); }), 0);
  for (const PredictorShape& planned : {PredictorShape{5, false, 0}, PredictorShape{33, true, 4}}) {
    const auto expect_close = [](Index allocated, Index announced) {
      EXPECT_NEAR(static_cast<double>(allocated), static_cast<double>(announced), 4096);
    };
    expect_close(bytes_allocated_by([&] { const RowPredictor<double> plan(Exec(), planned); }),
                 RowPredictor<double>::scratch_bytes(planned));
    expect_close(bytes_allocated_by([&] { const AntennaPredictor<double> plan(Exec(), planned); }),
                 AntennaPredictor<double>::scratch_bytes(planned));
  }
}

TEST_F(PredictorContract, ARowWithAnIndexOutOfRangeIsNaN) {
  rows.time = indices({0, 1, 0});
  rows.antenna2 = indices({1, 0, -1});
  by_row();
  EXPECT_THAT(xx(), ElementsAre(3, IsNan(), IsNan()));
}

TEST_F(PredictorContract, APairOrSourceOutOfRangeIsNaN) {
  snapshot.antenna2 = indices({1, 2, 1});
  by_antenna();
  EXPECT_THAT(xx(), ElementsAre(3, IsNan(), 3));
  snapshot.sources = indices({2});
  by_antenna();
  EXPECT_THAT(xx(), ElementsAre(IsNan(), IsNan(), IsNan()));
}

TEST_F(PredictorContract, AnAutocorrelationThatWasNotPlannedIsNaN) {
  antenna_predictor = AntennaPredictor<float>(Exec(), shape, {false, {}});
  by_antenna();
  EXPECT_THAT(xx(), ElementsAre(3, 3, IsNan()));
}

TEST_F(PredictorContract, AWrongShapeIsNamedAndNothingIsWritten) {
  vis = RowVisibilities<float>("vis", 3, 2, 2, 2);
  expect_both_refuse(AllOf(HasSubstr("vis"), HasSubstr("3, 2, 2, 2"), HasSubstr("3, 1, 2, 2")));
  vis = RowVisibilities<float>("vis", 3, 1, 2, 2);

  const auto good_sky = sky;
  sky.stokes = Array<float**>("polarised", 2, 4);
  expect_both_refuse(HasSubstr("sky.stokes"));
  sky = good_sky;
  sky.gaussian_abc = Array<double**>("abc", 1, 3);
  expect_both_refuse(HasSubstr("sky.gaussian_abc"));
  sky = good_sky;
  sky.spectral_terms = Array<double***>("terms", 2, 1, 1);
  expect_both_refuse(HasSubstr("sky.spectral_model"));
  sky = good_sky;

  instrument.gains = Array<Complex<float>*****>("gains", 2, 2, 1, 2, 2);
  expect_both_refuse(HasSubstr("instrument.gains"));
  instrument = {};
  instrument.antenna_scaling = Array<double***>("scaling", 2, 1, 2);
  expect_both_refuse(HasSubstr("need a beam_cube"));
  instrument = {};
  instrument.gaussian_beam = GaussianPattern{0, 1e9};
  expect_both_refuse(HasSubstr("instrument.gaussian_beam"));
  EXPECT_THAT(xx(), ElementsAre(0, 0, 0));
}

TEST_F(PredictorContract, ABadSnapshotOrPlanIsRefused) {
  snapshot.time = 1;
  EXPECT_THAT([&] { by_antenna(); }, ThrowsMessage<InputError>(HasSubstr("snapshot.time")));
  snapshot.time = 0;
  frequency_hz = {0};
  EXPECT_THAT([&] { by_antenna(); }, ThrowsMessage<InputError>(HasSubstr("frequency_hz[0]")));
  snapshot.smearing.integration_s = -1;
  EXPECT_THAT([&] { by_antenna(); }, ThrowsMessage<InputError>(HasSubstr("snapshot.smearing")));
  rows.time = {};
  EXPECT_THAT([&] { by_row(); }, ThrowsMessage<ShapeError>(HasSubstr("rows.time")));
  EXPECT_THROW(AntennaPredictor<float>(Exec(), {0}), InputError);
  EXPECT_THROW(RowPredictor<float>(Exec(), {2, true, 3}), InputError);
}

}  // namespace
}  // namespace fringekit::test
