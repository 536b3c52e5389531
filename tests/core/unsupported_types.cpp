// Must not compile with MISUSE defined; CTest looks for each message.

#include "fringekit/core/math.hpp"
#include "fringekit/random/quantise.hpp"

#ifdef MISUSE
const auto root = fringekit::math::sqrt(4);
const fringekit::RealOf<long double> number = 0;
const fringekit::QuantisedSample<5> sample{};
#endif
