#pragma once

#include <algorithm>

#include "fringekit/astro/projection.hpp"
#include "pipeline/simulate/scene.hpp"
#include "pipeline/simulate/staged_array.hpp"

namespace fringekit::detail {

/// A scene's sources in the device's memory.
template <class Real>
class UploadedSky {
 public:
  UploadedSky(const Kokkos::DefaultExecutionSpace& exec, const Scene& scene, bool polarised)
      : sources_(scene.sources()),
        points_(scene.points()),
        stokes_count_(polarised ? 4 : 1),
        term_count_(spectral_term_count(scene.simulation().sky)),
        lmn_(exec, "lmn", 3 * sources_),
        abc_(exec, "gaussian_abc", 3 * (sources_ - points_)),
        stokes_(exec, "stokes", stokes_count_ * sources_),
        terms_(exec, "spectral_terms", term_count_ * sources_),
        model_(exec, "spectral_model", sources_),
        reference_hz_(exec, "reference_frequency", sources_) {
    const Observation& observation = scene.simulation().observation;
    for (Index index = 0; index < sources_; ++index) {
      const Source& source = scene.source(index);
      std::copy_n(scene.lmn(index).begin(), 3, lmn_.host(3 * index));
      if (index >= points_) {
        const auto abc = gaussian_coefficients(source.shape, source.direction, observation.phase_centre);
        std::copy_n(abc.begin(), 3, abc_.host(3 * (index - points_)));
      }
      std::copy_n(source.stokes_jy.begin(), stokes_count_, stokes_.host(stokes_count_ * index));
      std::copy(source.spectral_terms.begin(), source.spectral_terms.end(), terms_.host(term_count_ * index));
      *model_.host(index) = spectral_model(source);
      // A flat source need have no reference frequency, but its padding of zeros is evaluated all the same.
      *reference_hz_.host(index) =
          source.spectral_terms.empty() ? observation.first_frequency_hz : source.reference_frequency_hz;
    }
    for (auto* array : {&lmn_, &abc_, &terms_, &reference_hz_}) array->upload_once(exec);
    stokes_.upload_once(exec);
    model_.upload_once(exec);
  }

  SkyComponents<Real> points() const { return part(0, points_); }

  /// Numbered from 0, which is the scene's first source after the points.
  SkyComponents<Real> gaussians() const {
    SkyComponents<Real> sky = part(points_, sources_ - points_);
    sky.gaussian_abc = Coordinates<>(abc_.device(), sources_ - points_, 3);
    return sky;
  }

 private:
  SkyComponents<Real> part(Index first, Index count) const {
    SkyComponents<Real> sky;
    sky.lmn = Coordinates<>(lmn_.device(3 * first), count, 3);
    sky.stokes = Stokes<const Real>(stokes_.device(stokes_count_ * first), count, stokes_count_);
    sky.spectral_terms = Array<const double***>(terms_.device(term_count_ * first), count, term_count_, 1);
    sky.spectral_model = Array<const SpectralModel*>(model_.device(first), count);
    sky.reference_frequency_hz = Frequencies<>(reference_hz_.device(first), count);
    return sky;
  }

  Index sources_;
  Index points_;
  Index stokes_count_;
  Index term_count_;
  StagedArray<double> lmn_;
  StagedArray<double> abc_;
  StagedArray<Real> stokes_;
  StagedArray<double> terms_;
  StagedArray<SpectralModel> model_;
  StagedArray<double> reference_hz_;
};

}  // namespace fringekit::detail
