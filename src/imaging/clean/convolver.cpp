#include "imaging/clean/convolver.hpp"

#include <cmath>

#include "fringekit/core/constants.hpp"
#include "fringekit/core/math.hpp"

namespace fringekit::detail {
namespace {

template <class Real>
struct WriteImage {
  Real* pixels;
  int side;
  int stride;

  KOKKOS_INLINE_FUNCTION void operator()(int row, int column, Real value) const {
    pixels[(Index{row} * side + column) * stride] = value;
  }
};

template <class Real>
struct AddToImage {
  Real* pixels;
  int side;
  Real sign;

  KOKKOS_INLINE_FUNCTION void operator()(int row, int column, Real value) const {
    pixels[Index{row} * side + column] += sign * value;
  }
};

/// The restoring beam, centred as a PSF is.
template <class Real>
struct ReadBeam {
  int centre;
  Real cosine;
  Real sine;
  Real per_major;
  Real per_minor;

  KOKKOS_INLINE_FUNCTION Real operator()(int row, int column) const {
    const auto down = static_cast<Real>(row - centre), across = static_cast<Real>(column - centre);
    const Real along = (down * cosine + across * sine) * per_major,
               athwart = (across * cosine - down * sine) * per_minor;
    const Real exponent = along * along + athwart * athwart;
    return exponent < 50 ? Kokkos::exp(-exponent) : 0;
  }
};

template <class Real>
struct SpectrumProduct {
  const Complex<Real>* first;
  const Complex<Real>* second;
  const Real* gaussian;
  bool squares_gaussian;
  int length;
  Complex<Real>* product;

  KOKKOS_INLINE_FUNCTION void operator()(int row, int column) const {
    const Index at = Index{row} * length + column;
    const Real once = gaussian[row] * gaussian[column];
    const Complex<Real> value = first[at] * (squares_gaussian ? once * once : once);
    product[at] = second != nullptr ? value * second[at] : value;
  }
};

template <class Real>
std::vector<Real> gaussian_spectra(int length, const std::vector<Scale>& scales) {
  std::vector<Real> spectra;
  for (const Scale& scale : scales) {
    for (int k = 0; k < length; ++k) {
      const double exponent = 2 * std::pow(pi * scale.sigma * std::min(k, length - k) / length, 2);
      // Products of smaller values would be subnormal, and those are slow on a CPU.
      const double last_exponent = std::is_same_v<Real, float> ? 14 : 36;
      spectra.push_back(exponent < last_exponent ? static_cast<Real>(std::exp(-exponent)) : 0);
    }
  }
  return spectra;
}

}  // namespace

template <class Real, class Exec>
Convolver<Real, Exec>::Domain::Domain(const Exec& exec, int length, int size, const std::vector<Scale>& scales)
    : fft(exec, length, size),
      kept(allocate<Complex<Real>**>(exec, "fringekit::Cleaner::spectrum", length / 2 + 1, length)),
      gaussians(upload(exec, "fringekit::Cleaner::gaussians", gaussian_spectra<Real>(length, scales))) {}

template <class Real, class Exec>
void Convolver<Real, Exec>::Domain::multiply(const Exec& exec, const Complex<Real>* first, const Complex<Real>* second,
                                             int scale, int power) {
  const int length = fft.length();
  for_each_pixel("fringekit::Cleaner::multiply_spectra", exec, length / 2 + 1, length,
                 SpectrumProduct<Real>{first, second, gaussians.data() + scale * length, power == 2, length,
                                       fft.spectrum().data()});
}

template <class Real, class Exec>
Convolver<Real, Exec>::Convolver(const Exec& exec, const CleanShape& shape, const std::vector<Scale>& scales)
    : exec_(exec),
      size_(static_cast<int>(shape.size)),
      padded_(exec, quick_fft_length(2 * size_), size_, scales),
      psf_spectra_(
          allocate<Complex<Real>*>(exec, "fringekit::Cleaner::psf_spectra", shape.bands * padded_.kept.size())) {
  if (scales.size() > 1) unpadded_.emplace(exec, quick_fft_length(size_), size_, scales);
}

template <class Real, class Exec>
Index Convolver<Real, Exec>::bytes(const CleanShape& shape, const std::vector<Scale>& scales) {
  const auto domain = [&](Index least_length, Index spectra) {
    const Index length = quick_fft_length(static_cast<double>(least_length));
    return RealFft<Real, Exec>::bytes(length, shape.size) + std::ssize(scales) * length * Index{sizeof(Real)} +
           spectra * RealFft<Real, Exec>::spectrum_cells(length) * Index{sizeof(Complex<Real>)};
  };
  return domain(2 * shape.size, 1 + shape.bands) + (scales.size() > 1 ? domain(shape.size, 1) : 0);
}

template <class Real, class Exec>
void Convolver<Real, Exec>::set_psf(Index band, const Real* psf) {
  padded_.fft.forward(2 * size_, ReadImage<Real>{psf, 2 * size_});
  const Grid<Real, Exec>& spectrum = padded_.fft.spectrum();
  Kokkos::deep_copy(exec_, Grid<Real, Exec>(psf_spectrum(band), spectrum.extent(0), spectrum.extent(1)), spectrum);
}

template <class Real, class Exec>
void Convolver<Real, Exec>::write_scale_psf(Index band, int scale, int reach, Real* pixels, int stride) {
  padded_.multiply(exec_, psf_spectrum(band), nullptr, scale, 2);
  padded_.fft.inverse(size_ - reach, 2 * reach, WriteImage<Real>{pixels, 2 * reach, stride});
}

template <class Real, class Exec>
void Convolver<Real, Exec>::subtract_points(const Real* points, Index band, Real* residual) {
  padded_.fft.forward(size_, ReadImage<Real>{points, size_});
  padded_.multiply(exec_, padded_.fft.spectrum().data(), psf_spectrum(band), 0, 1);
  // The PSF is centred on (size, size), which moves the result there.
  padded_.fft.inverse(size_, size_, AddToImage<Real>{residual, size_, -1});
}

template <class Real, class Exec>
void Convolver<Real, Exec>::move_to_model(const Real* centres, int scale, Index band, Real* residual, Real* model) {
  padded_.fft.forward(size_, ReadImage<Real>{centres, size_});
  Kokkos::deep_copy(exec_, padded_.kept, padded_.fft.spectrum());
  padded_.multiply(exec_, padded_.kept.data(), nullptr, scale, 1);
  padded_.fft.inverse(0, size_, AddToImage<Real>{model, size_, 1});
  if (residual == nullptr) return;
  padded_.multiply(exec_, padded_.kept.data(), psf_spectrum(band), scale, 1);
  padded_.fft.inverse(size_, size_, AddToImage<Real>{residual, size_, -1});
}

template <class Real, class Exec>
void Convolver<Real, Exec>::take_to_smooth(const Real* image) {
  unpadded_->fft.forward(size_, ReadImage<Real>{image, size_});
  Kokkos::deep_copy(exec_, unpadded_->kept, unpadded_->fft.spectrum());
}

template <class Real, class Exec>
void Convolver<Real, Exec>::smooth(int scale, Real* smoothed) {
  unpadded_->multiply(exec_, unpadded_->kept.data(), nullptr, scale, 1);
  unpadded_->fft.inverse(0, size_, WriteImage<Real>{smoothed, size_, 1});
}

template <class Real, class Exec>
void Convolver<Real, Exec>::restore(const Real* model, const RestoringBeam& beam, Real* image) {
  const double per_fwhm = std::sqrt(std::log(16.0));
  padded_.fft.forward(
      2 * size_,
      ReadBeam<Real>{size_, static_cast<Real>(std::cos(beam.angle_rad)), static_cast<Real>(std::sin(beam.angle_rad)),
                     static_cast<Real>(per_fwhm / beam.major), static_cast<Real>(per_fwhm / beam.minor)});
  Kokkos::deep_copy(exec_, padded_.kept, padded_.fft.spectrum());
  padded_.fft.forward(size_, ReadImage<Real>{model, size_});
  padded_.multiply(exec_, padded_.fft.spectrum().data(), padded_.kept.data(), 0, 1);
  padded_.fft.inverse(size_, size_, AddToImage<Real>{image, size_, 1});
}

#define FRINGEKIT_INSTANTIATE(Real, Exec) template class Convolver<Real, Exec>;
FRINGEKIT_FOR_EACH_BACKEND(FRINGEKIT_INSTANTIATE)

}  // namespace fringekit::detail
