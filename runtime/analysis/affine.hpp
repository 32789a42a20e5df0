// Integer values as linear forms over symbols, with the ranges that the symbols can take.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/region.hpp"

namespace cyoffload::analysis {

// Wide enough that sums and products of 64-bit values can be tested for overflow afterwards.
using Wide = __int128;

// Both ends are included.
struct Range {
  Wide low = 0, high = 0;

  bool empty() const { return low > high; }
  bool single() const { return low == high; }
  bool within(const Range& outer) const { return low >= outer.low && high <= outer.high; }
};

Range range_of(ir::Type type);
Range hull(const Range& a, const Range& b);
Range intersection(const Range& a, const Range& b);
Range scaled(const Range& range, Wide factor);
Wide floor_divide(Wide a, Wide b);
Wide ceil_divide(Wide a, Wide b);

using SymbolId = int;

struct Term {
  SymbolId symbol;
  Wide factor;
  bool operator==(const Term&) const = default;
};

struct Affine {
  Wide constant = 0;
  std::vector<Term> terms;  // By rising symbol; no factor is 0.

  bool operator==(const Affine&) const = default;
  static Affine of(SymbolId symbol) { return {0, {{symbol, 1}}}; }
  bool is_constant() const { return terms.empty(); }
  Wide factor_of(SymbolId symbol) const;
};

Affine operator+(const Affine& a, const Affine& b);
Affine operator-(const Affine& a, const Affine& b);
Affine operator*(const Affine& a, Wide factor);
Affine operator+(Affine a, Wide constant);

// A loop's iteration number, counted from 0, or a value that is not linear in the others.
struct Symbol {
  Range range;
  // Bounds in terms of earlier symbols, which hold wherever this symbol exists.
  std::optional<Affine> at_least, at_most;
  ir::StmtId counts = ir::kNoStmt;  // The loop whose iterations it counts.
  uint32_t varies = 0;  // Bit d: it may differ between iterations of the loop around it at depth d.
  bool from_data = false;  // It depends on memory, so no launch can compute it in advance.
};

using Symbols = std::vector<Symbol>;

// A form that is known not to be negative, from a branch that was taken.
using Constraints = std::vector<Affine>;

// Contains every value that the form takes where the constraints hold.
Range range_of(const Affine& form, const Symbols& symbols, const Constraints& constraints = {});

uint32_t varies(const Affine& form, const Symbols& symbols);
bool from_data(const Affine& form, const Symbols& symbols);

}  // namespace cyoffload::analysis
