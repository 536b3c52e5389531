// The program's commands, with their results in memory.

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "bindings.hpp"
#include "cli/console.hpp"
#include "cli/host.hpp"
#include "cli/in_memory.hpp"
#include "command_line.hpp"
#include "fringekit/io/image.hpp"
#include "headers.hpp"
#include "host_array.hpp"
#include "runtime.hpp"
#include "visibilities.hpp"

namespace fringekit::python {
namespace {

namespace nb = nanobind;

/// What a command has to tell, on its way from the library's thread to Python's.
struct News {
  std::mutex mutex;
  std::vector<std::string> messages;
  std::optional<std::pair<std::string, double>> progress;
};

class PythonHost final : public cli::Host {
 public:
  explicit PythonHost(News& news) : news_(news) {}

  void say(const std::string& message) override {
    const std::lock_guard lock(news_.mutex);
    news_.messages.push_back(message);
  }

  void show_progress(const std::string& activity, double fraction) override {
    const std::lock_guard lock(news_.mutex);
    news_.progress.emplace(activity, fraction);
  }

  void throw_if_stopping() override { python::throw_if_stopping(); }

 private:
  News& news_;
};

/// `report` is a `Report` of _report.py.
void run_command(nb::handle report, const std::function<void()>& work) {
  News news;
  const auto hosted = [&] {
    const PythonHost host(news);
    work();
  };
  run(hosted, [&] {
    std::unique_lock lock(news.mutex);
    const auto messages = std::exchange(news.messages, {});
    const auto progress = std::exchange(news.progress, {});
    lock.unlock();
    if (progress) report.attr("advance")(progress->first, progress->second);
    for (const std::string& message : messages) report.attr("say")(to_text(message));
  });
}

void run_on_files(const Arguments& arguments, bool simulates, nb::handle report) {
  run_command(report, [&] {
    simulates ? cli::run(parse<cli::SimulateCommand>(arguments)) : cli::run(parse<cli::PredictCommand>(arguments));
  });
}

nb::dict simulate_in_memory(const Arguments& arguments, nb::handle report) {
  OwnVisibilities data;
  run_command(report, [&] {
    cli::run(parse<cli::SimulateCommand>(arguments), data);
    data.keep_centres();
  });
  return data.to_python();
}

/// Sets `vis` to the model, or to its negative if the command subtracts. Returns the header that it then has.
nb::dict predict_in_memory(const Arguments& arguments, const nb::dict& fields, nb::handle report) {
  const CallerVisibilities given = from_python(fields);
  VisibilityHeader header = given.header;
  run_command(report, [&] {
    std::shared_ptr<detail::ArrayVisibilities> column;
    cli::run(parse<cli::PredictCommand>(arguments), [&](ColumnMode mode, PolarisationFrame frame) -> ModelColumn& {
      if (mode == ColumnMode::write) header.unit = "Jy";
      if (frame != PolarisationFrame::unknown) {
        // A model that is added to zeros takes their frame.
        header.polarisation_frame = frame;
        if (mode == ColumnMode::write) mode = ColumnMode::add;
      }
      return *(column = borrow_arrays(given, header, mode));
    });
    header = column->header();
  });
  return to_dict(header);
}

/// Keeps the pixels in the precision in which they are made.
class Pixels final : public ImageSink {
 public:
  void begin(const ImageSet& images) override {
    images_ = images;
    double bytes = 0;
    for (const ImageProduct product : image_products) {
      const SkyImage* const image = images.find(product);
      if (image == nullptr) continue;
      const std::size_t count = image->stokes.size() * image->channels * image->height * image->width;
      const bool single = image->precision == FloatWidth::single_precision;
      bytes += static_cast<double>(count) * (single ? 4 : 8);
      require_host_memory("the images", bytes, "make fewer, or use the command, which writes them as they come");
      if (single) {
        memory_[product] = std::make_shared_for_overwrite<float[]>(count);
      } else {
        memory_[product] = std::make_shared_for_overwrite<double[]>(count);
      }
    }
  }
  void write(const PixelRows& place, std::span<const float> rows) override { keep(place, rows); }
  void write(const PixelRows& place, std::span<const double> rows) override { keep(place, rows); }
  void finish(const ImageSet& /*images*/) override {}

  /// (Stokes, channel, y, x).
  nb::object array(ImageProduct product) const {
    const SkyImage& image = *images_.find(product);
    const std::vector shape{image.stokes.size(), static_cast<std::size_t>(image.channels),
                            static_cast<std::size_t>(image.height), static_cast<std::size_t>(image.width)};
    return std::visit([&](const auto& all) { return host_array(all, all.get(), shape); }, memory_.at(product));
  }

 private:
  template <class Real>
  void keep(const PixelRows& place, std::span<const Real> rows) {
    const SkyImage& image = *images_.find(place.product);
    const std::int64_t row = (place.stokes * image.channels + place.channel) * image.height + place.first_y;
    std::visit([&](const auto& all) { std::ranges::copy(rows, all.get() + row * image.width); },
               memory_.at(place.product));
  }

  ImageSet images_;
  std::map<ImageProduct, std::variant<std::shared_ptr<float[]>, std::shared_ptr<double[]>>> memory_;
};

nb::dict describe(const CleanState& state) {
  nb::dict fields;
  fields["major_cycles"] = state.major_cycles;
  fields["components"] = state.components;
  fields["peak_jy"] = state.peak_jy;
  fields["noise_jy"] = state.noise_jy;
  fields["threshold_jy"] = state.threshold_jy;
  fields["flux_jy"] = state.flux_jy;
  fields["stopped_because"] = reason_for(state.stop);
  return fields;
}

/// Images `windows`, or the command's files if there are none.
nb::dict image_in_memory(const Arguments& arguments, const std::vector<nb::dict>& windows, nb::handle report) {
  std::vector<CallerVisibilities> given;
  std::ranges::transform(windows, std::back_inserter(given), from_python);
  Pixels pixels;
  ImageResult result;
  std::map<ImageProduct, std::string> headers;
  run_command(report, [&] {
    std::vector<std::shared_ptr<VisibilitySource>> borrowed(given.size());
    std::vector<VisibilitySource*> sources(given.size());
    for (std::size_t k = 0; k < given.size(); ++k) {
      VisibilityHeader header = given[k].header;
      header.window = static_cast<int>(k);
      sources[k] = (borrowed[k] = borrow_arrays(given[k], std::move(header))).get();
    }
    result = cli::run(parse<cli::ImageCommand>(arguments), sources, pixels);
    for (const ImageProduct product : image_products) {
      if (const SkyImage* const image = result.find(product)) headers[product] = detail::fits_header(*image);
    }
  });

  constexpr std::array names{"image", "psf", "dirty", "model", "residual", "primary_beam"};
  nb::dict arrays, cards, fields;
  for (const auto& [product, header] : headers) {
    arrays[names[static_cast<int>(product)]] = pixels.array(product);
    cards[names[static_cast<int>(product)]] = header;
  }
  nb::list beams, cleaning;
  for (const SynthesisedBeam& beam : result.image.beams) {
    beams.append(std::array{beam.major_rad, beam.minor_rad, beam.position_angle_rad});
  }
  for (const CleanState& state : result.cleaning) cleaning.append(describe(state));
  fields["arrays"] = arrays;
  fields["headers"] = cards;
  fields["beams"] = beams;
  fields["cleaning"] = cleaning;
  fields["pixel_rad"] = result.image.pixel_rad;
  fields["centre_rad"] = nb::make_tuple(result.image.centre.ra_rad, result.image.centre.dec_rad);
  fields["frequency_hz"] = result.image.frequency_hz;
  fields["bandwidth_hz"] = result.image.bandwidth_hz;
  fields["samples_used"] = result.samples_used;
  return fields;
}

}  // namespace

void bind_jobs(nb::module_& module) {
  module.def("run_on_files", run_on_files);
  module.def("simulate_in_memory", simulate_in_memory);
  module.def("predict_in_memory", predict_in_memory);
  module.def("image_in_memory", image_in_memory);
  nb::class_<cli::ProgressText>(module, "ProgressText")
      .def(nb::init<std::string, bool>())
      .def("at", &cli::ProgressText::at);
}

}  // namespace fringekit::python
