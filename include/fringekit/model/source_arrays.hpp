#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "fringekit/model/source.hpp"

namespace fringekit {

namespace detail {
class SourceBlock;
}

/// Many sources, kept as an array for each field. A field that no source has takes no room, and a value that neighbours
/// share is kept once, so an unpolarised point with a spectral index takes about 33 bytes. Every source comes back with
/// the bits that it was given. A copy shares the arrays until either is changed. Many threads may call the const
/// functions at once.
class SourceArrays {
 public:
  std::int64_t size() const { return ends_.empty() ? 0 : ends_.back(); }
  bool empty() const { return ends_.empty(); }

  /// The memory that the sources take.
  std::int64_t bytes() const;

  void push_back(const Source& source);

  /// Moves the sources of `other` to the end, without copying their arrays.
  void append(SourceArrays&& other);

  /// Fills `source`, reusing its storage, but leaves its name and patch empty. The index is from 0 to `size() - 1`.
  void get(std::int64_t index, Source& source) const;

  /// The same with the name and patch, which is slower.
  void get_named(std::int64_t index, Source& source) const;

  /// Names each source that has no name by its position, counted from 1.
  void number_unnamed();

  /// Removes the sources that `is_unwanted` picks, keeps the order of the rest, and returns how many it removed. The
  /// function is called from several threads, with sources that lack their names and patches.
  /// If it throws, no source is left.
  std::int64_t erase_if(const std::function<bool(const Source&)>& is_unwanted);

  /// Lets `change` alter every source. It is called from several threads. If it throws, no source is left.
  void change_each(const std::function<void(Source&)>& change);

 private:
  using Block = std::shared_ptr<detail::SourceBlock>;

  void add_block(Block block);
  void count_to(std::int64_t end);
  std::size_t block_of(std::int64_t index) const;
  void replace_blocks(const std::function<SourceArrays(const Block&)>& replacement);

  std::vector<Block> blocks_;
  std::vector<std::int64_t> ends_;      ///< For each block, the index after its last source.
  std::vector<std::size_t> shortcuts_;  ///< The blocks that hold evenly spaced sources.
};

}  // namespace fringekit
