#pragma once

// Everything in fringekit::io: files to and from the model's types. It holds no Kokkos.

#include "fringekit/io/beam.hpp"
#include "fringekit/io/column.hpp"
#include "fringekit/io/image.hpp"
#include "fringekit/io/image_model.hpp"
#include "fringekit/io/instrument.hpp"
#include "fringekit/io/layout.hpp"
#include "fringekit/io/sky.hpp"
#include "fringekit/io/visibilities.hpp"
