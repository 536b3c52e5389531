#pragma once

#include <gmock/gmock.h>

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fringekit::test {

/// Kokkos reports fences, and makes instances on every back end, from version 4.
inline constexpr bool sees_fences = KOKKOS_VERSION >= 40000;

/// An instance that is not the default one, as a host program would give: on a GPU, a stream of its own.
template <class Exec>
Exec own_instance() {
#if KOKKOS_VERSION >= 40000
  return Kokkos::Experimental::partition_space(Exec(), std::vector<int>{1})[0];
#else
  return {};
#endif
}

/// Unless it was built for an Intel GPU, Kokkos's SYCL back end passes a kernel that holds a View through a ring of
/// buffers, for which it waits and which it grows. No caller can prevent that. A View of ours would still be seen.
inline bool is_sycl_launch_buffer([[maybe_unused]] std::string_view label) {
#if defined(KOKKOS_ENABLE_SYCL) && !defined(KOKKOS_ARCH_INTEL_GPU)
  return label == "Kokkos::SYCL::USMObjectMem" || label.starts_with("Kokkos::SYCLInternal::USMObject fence") ||
         label.starts_with("Kokkos::Impl::sycl_deallocate");
#else
  return false;
#endif
}

/// The labels of all that Kokkos's profiling hooks saw during a call, by kind.
struct Audit {
  std::vector<std::string> allocations;
  std::vector<std::string> kernels;
  std::vector<std::string> kernels_elsewhere;  ///< Not on the given instance.
  std::vector<std::string> fences;
  std::vector<std::string> fences_elsewhere;  ///< Global, or of another instance.

  template <class Exec, class Call>
  static Audit of(const Exec& exec, const Call& call) {
    Audit audit;
    const Listening listening(audit, Kokkos::Tools::Experimental::device_id(exec));
#if KOKKOS_VERSION >= 40000
    // Unlike a launch, a fence is reported without the device's number.
    own_fences = Kokkos::Tools::Experimental::device_id_root<Exec>() + exec.impl_instance_id();
#endif
    call();
    return Audit(audit);
  }

 private:
  static inline Audit* current = nullptr;
  static inline std::uint32_t own_device = 0;
  static inline std::uint32_t own_fences = 0;

  static void allocated(Kokkos::Tools::SpaceHandle, const char* label, const void*, std::uint64_t bytes) {
    // On CUDA, Kokkos reports an empty scratch at each launch of teams.
    if (bytes == 0 || is_sycl_launch_buffer(label)) return;
    // Version 3 gives no label to its threads' scratch, which is all that is allocated outside a View.
    const bool threads_scratch = KOKKOS_VERSION < 40000 && std::string_view(label) == "[unlabeled]";
    current->allocations.emplace_back(threads_scratch ? "Kokkos::thread_scratch" : label);
  }
  static void launched(const char* label, std::uint32_t device, std::uint64_t*) {
    (device == own_device ? current->kernels : current->kernels_elsewhere).emplace_back(label);
  }
  static void fenced(const char* label, std::uint32_t device, std::uint64_t*) {
    if (std::string_view(label).starts_with("Kokkos::Tools::")) return;  // Made only for the sake of these hooks.
    if (is_sycl_launch_buffer(label)) return;
    (device == own_fences ? current->fences : current->fences_elsewhere).emplace_back(label);
  }

  struct Listening {
    Listening(Audit& audit, std::uint32_t device) {
      current = &audit;
      own_device = device;
      set_hooks(true);
    }
    ~Listening() {
      set_hooks(false);
      current = nullptr;
    }

    static void set_hooks(bool on) {
      namespace tools = Kokkos::Tools::Experimental;
      tools::set_allocate_data_callback(on ? allocated : nullptr);
      tools::set_begin_parallel_for_callback(on ? launched : nullptr);
      tools::set_begin_parallel_reduce_callback(on ? launched : nullptr);
      tools::set_begin_parallel_scan_callback(on ? launched : nullptr);
      tools::set_begin_fence_callback(on ? fenced : nullptr);
    }
  };
};

/// Kokkos labels its own copies and fills. It names a kernel that has no label after its type, and our kernels' types
/// are templates or lambdas, or in `detail` or an unnamed namespace.
inline auto is_labelled() {
  using namespace testing;
  return AnyOf(AllOf(MatchesRegex("fringekit::[A-Za-z0-9_: ]+"), Not(ContainsRegex("::(detail|_GLOBAL_)"))),
               StartsWith("Kokkos::"));
}

/// Makes a call twice, since at the first Kokkos may grow the scratch that it keeps for an instance.
template <class Exec, class Call>
Audit expect_fit_for_a_loop(const char* name, const Exec& exec, const Call& call) {
  SCOPED_TRACE(name);
  EXPECT_THAT(Audit::of(exec, call).allocations, testing::Each(testing::StartsWith("Kokkos::")));
  Audit audit = Audit::of(exec, call);
  EXPECT_THAT(audit.allocations, testing::IsEmpty());
  EXPECT_THAT(audit.fences_elsewhere, testing::IsEmpty());
  EXPECT_THAT(audit.kernels_elsewhere, testing::IsEmpty());
  EXPECT_THAT(audit.kernels, testing::Each(is_labelled()));
  return audit;
}

}  // namespace fringekit::test
