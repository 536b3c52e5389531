#include "pipeline/image/plane_store.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "operators/imaging/beam_fit.hpp"
#include "pipeline/image/shares.hpp"

namespace fringekit::detail {

PlaneStore::PlaneStore(const ImageJob& job, FloatWidth precision)
    : job_(job), stokes_(std::ssize(job.settings.stokes)) {
  result_.image = job.describe();
  result_.image.precision = precision;
  if (job.settings.psf) {
    result_.psf = result_.image;
    result_.psf->stokes.resize(1);
  } else {
    psf_middle_.resize(side(stokes_) * side(stokes_));
  }
  make_blank();
}

void PlaneStore::make_blank() {
  const double blank = std::numeric_limits<double>::quiet_NaN();
  const std::int64_t count = planes_kept(job_) * job_.settings.size * job_.settings.size;
  result_.image.beams.assign(planes_kept(job_), {});
  result_.image.pixels.assign(count * stokes_, blank);
  if (result_.psf) result_.psf->pixels.assign(count, blank);
}

std::int64_t PlaneStore::side(std::int64_t layer) const {
  return layer < stokes_ || result_.psf ? job_.settings.size : std::min(job_.settings.size, beam_window);
}

std::span<double> PlaneStore::pixels(std::int64_t plane, std::int64_t layer) {
  const std::size_t count = side(layer) * side(layer);
  if (layer < stokes_) return {&result_.image.pixels[(layer * planes_kept(job_) + place_of(plane)) * count], count};
  return {result_.psf ? &result_.psf->pixels[place_of(plane) * count] : psf_middle_.data(), count};
}

bool PlaneStore::fit_beam(std::int64_t plane) {
  const std::int64_t whole = side(stokes_), window = std::min(whole, beam_window), margin = (whole - window) / 2;
  const std::span<const double> psf = pixels(plane, stokes_);
  std::vector<double> middle(window * window);
  for (std::int64_t y = 0; y < window; ++y)
    std::copy_n(&psf[(margin + y) * whole + margin], window, &middle[y * window]);
  SynthesisedBeam& beam = result_.image.beams[place_of(plane)];
  beam = detail::fit_beam(middle, window, job_.settings.pixel_rad);
  return beam.major_rad > 0;
}

Buffers PlaneStore::buffers_of(int rank, std::int64_t turn) {
  const std::int64_t plane = share_start(job_.planes.count(), rank, job_.ranks.count()) + turn;
  if (plane >= share_start(job_.planes.count(), rank + 1, job_.ranks.count())) return {};
  Buffers buffers{std::as_writable_bytes(std::span(&result_.image.beams[place_of(plane)], 1))};
  for (std::int64_t layer = 0; layer < stokes_ + (result_.psf ? 1 : 0); ++layer) {
    buffers.push_back(std::as_writable_bytes(pixels(plane, layer)));
  }
  return buffers;
}

void PlaneStore::hand_over(std::int64_t turn) {
  if (!job_.ranks_take_planes) return;
  gather(job_.ranks, 1, buffers_of(job_.ranks.rank(), turn), [&](int rank) { return buffers_of(rank, turn); }, {});
  // The next plane may have no sample.
  if (job_.ranks.rank() > 0) make_blank();
}

ImageResult PlaneStore::take() && {
  if (job_.ranks.rank() > 0) {
    result_.image.beams.clear();
    result_.image.pixels = std::vector<double>();
    if (result_.psf) result_.psf->pixels = std::vector<double>();
  }
  return std::move(result_);
}

}  // namespace fringekit::detail
