#pragma once

#include <cstdint>
#include <functional>

namespace fringekit::detail {

/// How many rows of this size make a chunk that stays in one core's cache between its being copied and converted.
std::int64_t rows_in_chunk(std::int64_t row_bytes);

/// Calls `task(first row, rows)` for each chunk of `rows` rows, on a few threads that end with the call. The calling
/// thread first runs `meanwhile`, which may use libraries that are not thread-safe. An exception of either is passed
/// on.
void in_parallel(std::int64_t rows, std::int64_t chunk_rows,
                 const std::function<void(std::int64_t, std::int64_t)>& task,
                 const std::function<void()>& meanwhile = {});

}  // namespace fringekit::detail
