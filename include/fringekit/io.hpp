#pragma once

// Everything in fringekit::io: files to and from the model's types. It holds no Kokkos.

#include "fringekit/io/beam.hpp"
#include "fringekit/io/beam_map.hpp"
#include "fringekit/io/column.hpp"
#include "fringekit/io/configuration.hpp"
#include "fringekit/io/crash_report.hpp"
#include "fringekit/io/describe.hpp"
#include "fringekit/io/image.hpp"
#include "fringekit/io/image_model.hpp"
#include "fringekit/io/instrument.hpp"
#include "fringekit/io/ionosphere.hpp"
#include "fringekit/io/layout.hpp"
#include "fringekit/io/outputs.hpp"
#include "fringekit/io/provenance.hpp"
#include "fringekit/io/quantities.hpp"
#include "fringekit/io/selection.hpp"
#include "fringekit/io/sky.hpp"
#include "fringekit/io/solutions.hpp"
#include "fringekit/io/visibilities.hpp"
