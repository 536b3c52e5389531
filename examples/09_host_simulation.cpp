// Stands for a simulation that links fringekit. It owns MPI, Kokkos, its memory and its stream, and it lends fringekit
// a part of its ranks. Each of those moves some sources, and at every step they make the image that a telescope would
// see. Run it alone, or under mpirun.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fringekit/kernels.hpp>
#include <fringekit/mpi.hpp>
#include <vector>

namespace fk = fringekit;
using Exec = Kokkos::DefaultExecutionSpace;

// The simulation's own stream and allocator, which know nothing of fringekit.
#ifdef KOKKOS_ENABLE_CUDA
void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(result));
  MPI_Abort(MPI_COMM_WORLD, 1);
}

struct Stream {
  cudaStream_t handle{};
  Stream() { check(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking)); }
  ~Stream() { cudaStreamDestroy(handle); }
  Exec instance() const { return Exec(handle); }
};

template <class T>
struct Memory {
  T* data = nullptr;
  explicit Memory(std::size_t count) { check(cudaMalloc(&data, count * sizeof(T))); }
  ~Memory() { cudaFree(data); }
};
#else
struct Stream {
  Exec instance() const { return {}; }
};

template <class T>
struct Memory {
  std::vector<T> storage;
  T* data;
  explicit Memory(std::size_t count) : storage(count), data(storage.data()) {}
};
#endif

constexpr int rows = 3000, size = 128, steps = 5, sources = 6;
constexpr double pixel = 2e-4, wavelength_m = 2;

// The physics: source k shines with k + 1 Jy, and drifts by a pixel in each step. Places are from the centre, in
// pixels.
KOKKOS_INLINE_FUNCTION int l_pixels(int source, int step) { return 12 * source - 30 + step; }
KOKKOS_INLINE_FUNCTION int m_pixels(int source) { return 25 - 9 * source; }
KOKKOS_INLINE_FUNCTION fk::Triple direction(int source, int step) {
  const double l = l_pixels(source, step) * pixel, m = m_pixels(source) * pixel;
  return {{l, m, fk::math::sqrt(1 - l * l - m * m)}};
}

// The telescope: a spiral of baselines.
KOKKOS_INLINE_FUNCTION fk::Triple baseline_m(int row) {
  return {{row * fk::math::cos(2.4 * row), row * fk::math::sin(2.4 * row), 1000 * fk::math::sin(0.7 * row)}};
}

/// The dirty image of all ranks' sources at the place of one, from the definition.
double expected_jy(int source, int step) {
  const fk::Triple here = direction(source, step);
  double sum = 0;
  for (int other = 0; other < sources; ++other) {
    const fk::Triple there = direction(other, step);
    for (int row = 0; row < rows; ++row) {
      double path_m = 0;
      for (int axis = 0; axis < 3; ++axis) path_m += baseline_m(row)[axis] * (there[axis] - here[axis]);
      sum += (other + 1) * std::cos(2 * fk::pi * path_m / wavelength_m);
    }
  }
  return sum / rows;
}

/// Returns the largest error at a source's pixel, in Jy/beam.
double run(const Exec& exec, MPI_Comm observers) {
  int rank = 0, ranks = 0;
  MPI_Comm_rank(observers, &rank);
  MPI_Comm_size(observers, &ranks);
  const int first = sources * rank / ranks, own = sources * (rank + 1) / ranks - first;

  // A pointer and extents make a View of memory that is already there. Nothing is copied.
  const Memory<double> positions(3 * own);
  const Memory<float> fluxes(own), pixels(size * size);
  const fk::Array<double**> lmn(positions.data, own, 3);
  const fk::Stokes<float> intensity(fluxes.data, own, 1);
  const fk::Array<float**> image(pixels.data, size, size);

  const fk::Array<double**> uvw_m("uvw", rows, 3), gridder_uvw_m("gridder's uvw", rows, 3);
  const fk::Array<double*> frequency_hz("frequency", 1);
  const fk::RowVisibilities<float> vis("vis", rows, 1, 2, 2);
  const fk::Array<fk::Complex<float>**> stokes_i("Stokes I", rows, 1);
  Kokkos::deep_copy(exec, frequency_hz, fk::light_speed_m_per_s / wavelength_m);
  Kokkos::parallel_for(
      "host::baselines", Kokkos::RangePolicy<>(exec, 0, rows), KOKKOS_LAMBDA(int row) {
        for (int axis = 0; axis < 3; ++axis) {
          uvw_m(row, axis) = baseline_m(row)[axis];
          gridder_uvw_m(row, axis) = axis < 2 ? -uvw_m(row, axis) : uvw_m(row, axis);  // Its phase has other signs.
        }
      });

  // Plans allocate here, once.
  fk::RowPredictor<float> predictor(exec, {.polarised = false});
  fk::RankSum<float> over_ranks(exec, observers);
  fk::Gridder<float> gridder(exec, {pixel, pixel}, {size, size}, {.tolerance = 1e-5, .samples = rows});
  gridder.set_sampling({gridder_uvw_m, frequency_hz, {}, {}});
  fk::SkyComponents<float> sky;
  sky.lmn = lmn;
  sky.stokes = intensity;
  fk::PredictionRows<> telescope;
  telescope.uvw_m = uvw_m;
  const auto host_image = Kokkos::create_mirror_view(image);

  // The simulation's kernels and fringekit's follow each other on the one stream.
  double worst_jy = 0;
  for (int step = 0; step < steps; ++step) {
    Kokkos::parallel_for(
        "host::move", Kokkos::RangePolicy<>(exec, 0, own), KOKKOS_LAMBDA(int k) {
          for (int axis = 0; axis < 3; ++axis) lmn(k, axis) = direction(first + k, step)[axis];
          intensity(k, 0) = first + k + 1;
        });
    Kokkos::deep_copy(exec, vis, fk::Complex<float>(0));
    predictor.predict(sky, {}, telescope, frequency_hz, vis);
    Kokkos::parallel_for(
        "host::stokes_i", Kokkos::RangePolicy<>(exec, 0, rows),
        KOKKOS_LAMBDA(int row) { stokes_i(row, 0) = 0.5F * (vis(row, 0, 0, 0) + vis(row, 0, 1, 1)); });
    over_ranks.sum(stokes_i);
    gridder.grid(stokes_i, image);

    Kokkos::deep_copy(exec, host_image, image);
    exec.fence();
    for (int source = 0; source < sources; ++source) {
      const double seen_jy = host_image(size / 2 + l_pixels(source, step), size / 2 + m_pixels(source)) / rows;
      const double error_jy = std::abs(seen_jy - expected_jy(source, step));
      worst_jy = std::isnan(error_jy) ? INFINITY : std::max(worst_jy, error_jy);
    }
  }
  if (rank == 0) std::printf("%d ranks imaged %d steps to %.1e Jy/beam; expected below 1e-4\n", ranks, steps, worst_jy);
  return worst_jy;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  // If there are several ranks, the first has other work and never calls fringekit.
  MPI_Comm observers = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, ranks == 1 || rank > 0 ? 0 : MPI_UNDEFINED, rank, &observers);
  double worst_jy = 0;
  if (observers != MPI_COMM_NULL) {
    const Kokkos::ScopeGuard kokkos(argc, argv);
    const Stream stream{};
    worst_jy = run(stream.instance(), observers);
    MPI_Comm_free(&observers);
  }
  MPI_Finalize();
  return worst_jy < 1e-4 ? EXIT_SUCCESS : EXIT_FAILURE;
}
