#include "runtime/kernel.hpp"

#include <fmt/core.h>

#include "runtime/call.hpp"
#include "runtime/explain.hpp"

namespace cellwise::runtime {
namespace {

void check_result_count(const Definition& definition, std::size_t given) {
  if (given == definition.result_slots().size()) return;
  throw Error(ErrorCode::bad_argument,
              fmt::format("{} gives {} arrays, but was given room for {}", definition.title(),
                          definition.result_slots().size(), given));
}

}  // namespace

Kernel::Kernel(const ir::Function& source)
    : definition_(Definition::of(source)), notices_(std::make_shared<NoticeBoard>()) {}

std::vector<Array> Kernel::operator()(const Call& call) const {
  std::vector<Array> results(result_count());
  call_kernel({definition_, notices_}, call, results);
  return results;
}

void Kernel::operator()(const Call& call, std::span<Array> results) const {
  check_result_count(*definition_, results.size());
  call_kernel({definition_, notices_}, call, results);
}

void Kernel::run_into(const Call& call, std::span<void* const> destinations) const {
  check_result_count(*definition_, destinations.size());
  call_kernel_into({definition_, notices_}, call, destinations);
}

std::string Kernel::explain(const Call& call, Detail detail) const {
  return explain_call(*definition_, call, detail);
}

ir::Notices Kernel::take_notices() const { return notices_->take(); }
const ir::Function& Kernel::function() const { return definition_->function; }
int Kernel::result_count() const { return static_cast<int>(definition_->result_slots().size()); }

}  // namespace cellwise::runtime
