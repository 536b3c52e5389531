#include <iostream>
#include <string_view>

#include "harness.hpp"
#include "process.hpp"

namespace {

using fringekit::perf::Exec;

void describe_build() {
  benchmark::AddCustomContext("fringekit_version", FRINGEKIT_VERSION);
  benchmark::AddCustomContext("compiler", FRINGEKIT_COMPILER);
  benchmark::AddCustomContext("build_type", FRINGEKIT_BUILD_TYPE);
  benchmark::AddCustomContext("kokkos_version", std::to_string(KOKKOS_VERSION));
  benchmark::AddCustomContext("backend", Exec::name());
  if (fringekit::perf::on_host) {
    benchmark::AddCustomContext("threads", std::to_string(Exec().concurrency()));
    benchmark::AddCustomContext("vector_bytes", std::to_string(__BIGGEST_ALIGNMENT__));
  }
}

void describe_device() {
#ifdef KOKKOS_ENABLE_CUDA
  const Exec exec;
  const cudaDeviceProp& device = exec.cuda_device_prop();
  std::string uuid = "GPU";
  for (int k = 0; k < 16; ++k) {
    if (k == 0 || (k >= 4 && k <= 10 && k % 2 == 0)) uuid += '-';
    uuid += {"0123456789abcdef"[device.uuid.bytes[k] >> 4 & 15], "0123456789abcdef"[device.uuid.bytes[k] & 15]};
  }
  char bus[32] = "";
  int driver = 0;
  cudaDeviceGetPCIBusId(bus, sizeof bus, exec.cuda_device());
  cudaDriverGetVersion(&driver);
  benchmark::AddCustomContext("device", device.name);
  benchmark::AddCustomContext("device_uuid", uuid);
  benchmark::AddCustomContext("device_bus", bus);
  benchmark::AddCustomContext("device_bytes", std::to_string(device.totalGlobalMem));
  benchmark::AddCustomContext("cuda_version", std::to_string(CUDART_VERSION));
  benchmark::AddCustomContext("cuda_driver_version", std::to_string(driver));
#endif
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 2 && argv[1] == fringekit::perf::measure_flag) {
    return fringekit::perf::measure_for_parent(fringekit::perf::Command(argv + 2, argv + argc));
  }
  if (argc == 2 && std::string_view(argv[1]) == "--costs") {
    fringekit::perf::list_benchmarks(std::cout);
    return 0;
  }
  const Kokkos::ScopeGuard kokkos(argc, argv);
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  describe_build();
  describe_device();
  const bool ran = benchmark::RunSpecifiedBenchmarks() > 0;
  benchmark::Shutdown();
  return ran && !fringekit::perf::any_failed() ? 0 : 1;
}
