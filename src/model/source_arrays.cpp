#include "fringekit/model/source_arrays.hpp"

#include <algorithm>
#include <utility>

#include "model/parallel.hpp"
#include "model/source_block.hpp"

namespace fringekit {
namespace {

using detail::SourceBlock;

constexpr std::size_t sources_between_shortcuts = 256;

/// Copies a block that another SourceArrays shares, so that it can be changed.
SourceBlock& unshared(std::shared_ptr<SourceBlock>& block) {
  if (block.use_count() > 1) block = std::make_shared<SourceBlock>(*block);
  return *block;
}

}  // namespace

std::int64_t SourceArrays::bytes() const {
  std::int64_t bytes = detail::bytes_of(blocks_) + detail::bytes_of(ends_) + detail::bytes_of(shortcuts_);
  for (const Block& block : blocks_) bytes += block->bytes();
  return bytes;
}

void SourceArrays::count_to(std::int64_t end) {
  ends_.back() = end;
  while (std::cmp_less(shortcuts_.size() * sources_between_shortcuts, end)) shortcuts_.push_back(blocks_.size() - 1);
}

void SourceArrays::add_block(Block block) {
  if (!blocks_.empty() && blocks_.back().use_count() == 1) blocks_.back()->shrink_to_fit();
  const std::int64_t end = size() + block->size();
  blocks_.push_back(std::move(block));
  ends_.emplace_back();
  count_to(end);
}

void SourceArrays::push_back(const Source& source) {
  if (blocks_.empty() || blocks_.back()->is_full()) add_block(std::make_shared<SourceBlock>());
  unshared(blocks_.back()).push_back(source);
  count_to(size() + 1);
}

void SourceArrays::append(SourceArrays&& other) {
  SourceArrays taken = std::exchange(other, {});
  for (Block& block : taken.blocks_) add_block(std::move(block));
  if (!blocks_.empty() && blocks_.back().use_count() == 1) blocks_.back()->shrink_to_fit();
}

std::size_t SourceArrays::block_of(std::int64_t index) const {
  std::size_t block = shortcuts_[static_cast<std::size_t>(index) / sources_between_shortcuts];
  while (ends_[block] <= index) ++block;
  return block;
}

void SourceArrays::get(std::int64_t index, Source& source) const {
  const std::size_t block = block_of(index);
  blocks_[block]->get(static_cast<std::uint32_t>(index - (block > 0 ? ends_[block - 1] : 0)), source);
}

void SourceArrays::get_named(std::int64_t index, Source& source) const {
  const std::size_t block = block_of(index);
  blocks_[block]->get_named(static_cast<std::uint32_t>(index - (block > 0 ? ends_[block - 1] : 0)), source);
}

void SourceArrays::number_unnamed() {
  for (std::size_t k = 0; k < blocks_.size(); ++k) {
    unshared(blocks_[k]).number_unnamed(ends_[k] - blocks_[k]->size() + 1);
  }
}

void SourceArrays::replace_blocks(const std::function<SourceArrays(const Block&)>& replacement) {
  // Each block is freed as soon as it is replaced, so the sky is never held twice. An exception leaves it empty.
  std::vector<Block> blocks = std::exchange(*this, {}).blocks_;
  std::vector<SourceArrays> replaced(blocks.size());
  detail::for_each_range(std::ssize(blocks), 4, [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t k = first; k < end; ++k) {
      SourceArrays made = replacement(blocks[k]);
      blocks[k].reset();
      replaced[k].append(std::move(made));
    }
  });
  for (SourceArrays& part : replaced) append(std::move(part));
}

std::int64_t SourceArrays::erase_if(const std::function<bool(const Source&)>& is_unwanted) {
  const std::int64_t before = size();
  replace_blocks([&](const Block& block) {
    Source source;
    std::vector<std::uint32_t> wanted;
    for (std::uint32_t k = 0; k < block->size(); ++k) {
      block->get(k, source);
      if (!is_unwanted(source)) wanted.push_back(k);
    }
    SourceArrays kept;
    if (wanted.size() == block->size()) {
      kept.add_block(block);
      return kept;
    }
    for (const std::uint32_t k : wanted) {
      block->get_named(k, source);
      kept.push_back(source);
    }
    return kept;
  });
  return before - size();
}

void SourceArrays::change_each(const std::function<void(Source&)>& change) {
  replace_blocks([&](const Block& block) {
    Source source;
    SourceArrays changed;
    for (std::uint32_t k = 0; k < block->size(); ++k) {
      block->get_named(k, source);
      change(source);
      changed.push_back(source);
    }
    return changed;
  });
}

}  // namespace fringekit
