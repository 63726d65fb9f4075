#include "runtime/disk_cache.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <filesystem>
#include <tuple>
#include <vector>

#include "runtime/settings.hpp"

namespace cellwise::runtime {
namespace {

namespace fs = std::filesystem;

// Files are spread over 64 folders, each bounded alone, so that a write lists only one of them.
constexpr unsigned folder_count = 64;
constexpr std::int64_t folder_bytes = 8 << 20;
constexpr std::size_t folder_files = 128;
constexpr std::size_t digest_size = 32;
constexpr std::string_view extension = ".cellwise";

struct Descriptor {
  explicit Descriptor(int number) : number(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number >= 0) close(number);
  }
  int number;
};

/// Tells this build of the library from any other, whose back ends may differ.
const std::string& build_identity() {
  static const auto& identity = *new std::string([] {
    Dl_info library{};
    struct stat file{};
    if (dladdr(&extension, &library) != 0) stat(library.dli_fname, &file);
    return fmt::format("{} {} {}.{}", CELLWISE_VERSION, file.st_size, file.st_mtim.tv_sec,
                       file.st_mtim.tv_nsec);
  }());
  return identity;
}

fs::path path_of(const std::string& directory, std::string_view key) {
  const std::string name = digest(fmt::format("{}\n{}", build_identity(), key));
  const auto folder = std::stoul(name.substr(0, 2), nullptr, 16) % folder_count;
  return fmt::format("{}/{:02}/{}{}", directory, folder, name, extension);
}

/// It covers the name too, so that a file cannot pass for another.
std::string checksum(const fs::path& path, std::string_view contents) {
  return digest(path.filename().string().append(contents));
}

void make_private_folders(const fs::path& folder) {
  if (mkdir(folder.c_str(), 0700) == 0 || errno != ENOENT || !folder.has_relative_path()) return;
  make_private_folders(folder.parent_path());
  mkdir(folder.c_str(), 0700);
}

/// Removes the files used longest ago, and never one that the cache did not write.
void prune(const fs::path& folder) {
  std::vector<std::tuple<std::int64_t, std::int64_t, fs::path>> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    struct stat file{};
    if (entry->path().filename().string().find(extension) == digest_size &&
        lstat(entry->path().c_str(), &file) == 0) {
      files.emplace_back(file.st_mtim.tv_sec, file.st_size, entry->path());
    }
  }
  std::ranges::sort(files, std::greater{});
  std::int64_t bytes = 0;
  std::size_t kept = 0;
  for (const auto& [time, size, path] : files) {
    bytes += size;
    if (++kept > folder_files || bytes > folder_bytes) unlink(path.c_str());
  }
}

}  // namespace

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::optional<std::string> read_cached(std::string_view key) {
  const std::string directory = cache_directory();
  if (directory.empty()) return std::nullopt;
  const fs::path path = path_of(directory, key);
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat facts{};
  if (file.number < 0 || fstat(file.number, &facts) != 0) return std::nullopt;
  // The contents will run as code, so nobody else may have been able to write them.
  const bool is_private = facts.st_uid == geteuid() && (facts.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  if (!is_private || !S_ISREG(facts.st_mode) || facts.st_size > folder_bytes ||
      facts.st_size < static_cast<off_t>(digest_size)) {
    return std::nullopt;
  }
  std::string bytes(facts.st_size, '\0');
  if (read(file.number, bytes.data(), bytes.size()) != facts.st_size) return std::nullopt;
  std::string contents = bytes.substr(digest_size);
  if (!bytes.starts_with(checksum(path, contents))) return std::nullopt;
  futimens(file.number, nullptr);
  return contents;
}

void write_cached(std::string_view key, std::string_view contents) {
  const std::string directory = cache_directory();
  if (directory.empty()) return;
  const fs::path path = path_of(directory, key);
  make_private_folders(path.parent_path());
  std::string draft = path.string() + ".XXXXXX";
  const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (file.number < 0) return;
  const std::string bytes = checksum(path, contents).append(contents);
  if (write(file.number, bytes.data(), bytes.size()) != static_cast<ssize_t>(bytes.size()) ||
      rename(draft.c_str(), path.c_str()) != 0) {
    unlink(draft.c_str());
  }
  prune(path.parent_path());
}

}  // namespace cellwise::runtime
