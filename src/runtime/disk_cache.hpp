// Compiled code on disk, shared by a user's processes. Nothing here throws: a cache that is
// damaged, read-only or full costs only time.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cellwise::runtime {

/// A 128-bit hash, as 32 hexadecimal digits.
std::string digest(std::string_view bytes);

/// What `write_cached` stored under this key from this build of the library, if it is intact.
std::optional<std::string> read_cached(std::string_view key);
void write_cached(std::string_view key, std::string_view contents);

}  // namespace cellwise::runtime
