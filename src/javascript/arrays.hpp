// Arrays and objects.
//
// Arguments, and local arrays that are long and indexed at run time, live in memory and are reached
// through views (views.cpp). Every other array or object is a list of SSA values (lists.cpp).
// JavaScript shares those by reference, so each carries an identity, and a write changes every copy
// that has the same one. Identities are nearly always known while compiling, and then cost nothing.
#pragma once

#include "javascript/flow.hpp"

namespace cellwise::javascript {

class Arrays {
 public:
  Arrays(const Numbers& numbers, const Joins& joins, Flow& flow, Facts& facts);

  /// An array argument or constant.
  Value bind(Site site, const Kind& kind, std::string name, int slot);
  Value list(Site site, std::vector<Value> items, std::optional<Element> element = {});
  Value filled(Site site, std::size_t length, const Value& item, std::optional<Element> element);
  /// An empty object.
  Value record(Site site);
  /// The value with every list and object in it made read-only.
  static Value as_argument(const Value& value);
  /// The object with one field added or replaced. Other copies of it do not change.
  static Value with_field(const Value& record, std::string_view key, Value value);

  /// A view only notes the subscript, since more may follow. `settle` reads it if it is complete.
  Value subscript(const Value& array, Number index);
  Value settle(const Value& value, Site site);
  /// Reads a view as one element or vector even if it lacks subscripts, as flat data.
  Value resolve(const Value& value, Site site);
  Number read(const Compound& view);
  bool is_flat(const Compound& view) const;
  /// Whether a row lies within its array, or the boundary gives one in its place.
  Expr exists(const Compound& row) const;
  Number length(const Compound& array) const;
  /// The elements of an array whose length is known while compiling.
  std::vector<Value> items(const Value& array, Site site);

  void assign(const Value& array, Number index, const Value& value);
  void assign(const Value& record, std::string_view key, const Value& value);
  void fill(const Value& array, const Value& value);
  void scatter(Op op, const Value& array, Number index, Number value);
  /// The value, made an error if the cell wrote past the end of a plain local array, which
  /// JavaScript would have lengthened.
  Expr unless_overrun(Expr value);

 private:
  struct Source {
    ir::MemoryId memory;
    Kind kind;
    std::optional<Element> element{};  ///< Missing for a plain local array.
    bool has_gaps = false;             ///< Some elements may be undefined, stored as NaN.
  };

  Number new_identity();
  bool lives_in_memory(Site site, std::size_t length);
  Source declare_table(Site family, std::size_t length, const std::vector<Value>& items,
                       std::optional<Element> element);
  /// A local array in memory is a row of its family's table. One item serves for all.
  Value allocate(Site site, std::size_t length, const std::vector<Value>& items,
                 std::optional<Element> element);
  /// Moves a list into memory if a select for each element would cost more than that.
  void consider_spilling(const Compound& list, std::size_t longest);
  Value pick(const Compound& list, Number index);
  /// Changes every copy of a list or object. `same` says whether a copy is of that one.
  void update(const Compound& target, const Value& stored,
              const std::function<Value(const Compound& copy, Expr same)>& change);
  void note_overrun(Expr index, Expr length);

  Value view_of(Site site, Source source, Category category);
  /// An element of a constant such as `[width, height]`.
  std::optional<double> known_element(const Compound& view) const;
  ir::Exprs indices(const Source& source, const Compound& view) const;
  Expr size(const Source& source, int axis) const;
  /// Runs `action` on whichever array the view refers to, and gives what it gives.
  ir::Exprs dispatch(const Compound& view, const std::function<ir::Exprs(Site)>& action,
                     std::size_t first = 0);
  Expr storable(Site array, const Value& value);
  [[noreturn]] static void refuse_write();

  const Numbers& numbers_;
  ir::Builder& builder_;
  const Joins& joins_;
  Flow& flow_;
  Facts& facts_;
  std::map<Site, Source> sources_;
  std::size_t local_elements_ = 0;
  std::size_t last_identity_;  ///< A slot.
  std::size_t intact_;         ///< A slot: true, or a bad value once the cell has overrun an array.
};

}  // namespace cellwise::javascript
