#pragma once

#include <memory>

#include "operators/drawn/split.hpp"
#include "stream/staged_array.hpp"

namespace fringekit::detail {

/// A row as the drawn sum takes it. A source in the direction s has the phase 2 pi (uvw . s - origin) / wavelength.
struct DrawnRow {
  Triple uvw_m;
  Triple sweep_m;  ///< How far that moves while the row is averaged.
  double origin_m;
  double origin_sweep_m;
  std::uint8_t kinds[2];  ///< Of the two antennas' beams.
};

/// The sky at one time. Vectors are along u, v and w, unless their comment says otherwise.
struct SkyView {
  Axes uvw_in_catalogue;
  Axes ground;                             ///< East, north and up at the array's centre.
  std::optional<Vector3> zenith{};         ///< Of the horizon, if that hides sources.
  std::optional<ObserverMotion> motion{};  ///< Along the catalogue's axes, if directions are apparent ones.
  Axes unaberrated_uvw{};                  ///< As `Scene::unaberrated_uvw` gives it.
  const Moment* moment = nullptr;          ///< For the beams.
};

class LayerSum;

/// Draws the layers of a sky and degrids them, into Stokes parameters as the beams pass them.
class DrawnSum {
 public:
  /// Allocates for up to `rows` rows of `channels` channels. `scene` has the beams, and may be null if there are none.
  /// Both it and `sky` outlive the sum.
  DrawnSum(const RunExec& exec, const DrawnSky& sky, const Scene* scene, Index rows, Index channels);
  ~DrawnSum();
  DrawnSum(const DrawnSum&) = delete;
  DrawnSum& operator=(const DrawnSum&) = delete;

  /// What each sample takes on the device, beside `DrawnSky::memory`.
  static Index sample_bytes(const DrawnSky& sky) { return sky.elements() * Index{sizeof(Complex<double>)}; }

  /// Keeps up to `bytes` of sources on the device. No result changes.
  void fill_cache(Index bytes);

  /// Starts the sums of `count` rows on the device, with the layers that do not move. The rows outlive the next call.
  void start(const DrawnRow* rows, Index count, const IndexRun& channels);

  /// Whether each time's rows must then be given to `add_moving`.
  bool moves() const;
  void add_moving(const SkyView& view, const IndexRun& rows);

  /// (row, channel, Stokes parameter) on the device, with `DrawnSky::elements` of those.
  const Complex<double>* sums() const { return sums_.data(); }

 private:
  RunExec exec_;
  const DrawnSky& sky_;
  std::vector<std::unique_ptr<LayerSum>> layers_;
  Array<Complex<double>*> sums_;
  const DrawnRow* rows_ = nullptr;
  IndexRun channels_{};
};

}  // namespace fringekit::detail
