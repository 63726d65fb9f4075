// Copies between one typed array and its rows, on all cores: fresh rows fault their pages in.
#include <tbb/parallel_for.h>

#include <cstring>

#include "state.hpp"

namespace cellwise::node {
namespace {

/// (flat, rows)
template <bool to_rows>
void copy_rows(const Napi::CallbackInfo& info) {
  const auto list = info[1].As<Napi::Array>();
  const std::span<std::byte> flat = bytes_of(info[0]);
  std::vector<std::byte*> rows(list.Length());
  const std::size_t row_bytes = flat.size() / std::max<std::size_t>(rows.size(), 1);
  for (std::uint32_t i = 0; i < rows.size(); ++i) rows[i] = bytes_of(list.Get(i), row_bytes).data();
  tbb::parallel_for(std::size_t{0}, rows.size(), [&](std::size_t i) {
    std::byte* part = flat.data() + i * row_bytes;
    std::memcpy(to_rows ? rows[i] : part, to_rows ? part : rows[i], row_bytes);
  });
}

}  // namespace

void export_rows(Exports& exports) {
  exports.add<copy_rows<true>>("splitRows");
  exports.add<copy_rows<false>>("joinRows");
}

}  // namespace cellwise::node
