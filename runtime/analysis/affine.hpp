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

  bool operator==(const Range&) const = default;
  bool empty() const { return low > high; }
  bool single() const { return low == high; }
  bool within(const Range& outer) const { return low >= outer.low && high <= outer.high; }
};

Range range_of(ir::Type type);
Range hull(const Range& a, const Range& b);
Range intersection(const Range& a, const Range& b);
Range product(const Range& a, const Range& b);  // Saturates far outside any type's range.
Wide floor_divide(Wide a, Wide b);
inline Wide absolute(Wide a) { return a < 0 ? -a : a; }

// Whether `a * b` leaves room for further sums.
bool can_multiply(Wide a, Wide b);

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
  Wide magnitude() const;  // The largest of the constant and the factors, without sign.
  bool is_constant() const { return terms.empty(); }
  Wide factor_of(SymbolId symbol) const;
};

Affine operator+(const Affine& a, const Affine& b);
Affine operator-(const Affine& a, const Affine& b);
Affine operator*(const Affine& a, Wide factor);
Affine operator+(Affine a, Wide constant);

// Forms that are known not to be negative.
using Constraints = std::vector<Affine>;

// A loop's iteration number, counted from 0, or a value that is not linear in the others.
struct Symbol {
  Range range;
  Constraints bounds;               // Over it and earlier symbols. They hold wherever it exists.
  ir::StmtId counts = ir::kNoStmt;  // The loop whose iterations it counts.
  // Bit d: it may differ between iterations of the loop around it at depth d.
  uint32_t varies = 0;
  bool from_data = false;  // It depends on memory, so no launch can compute it in advance.
};

using Symbols = std::vector<Symbol>;

// Contains every value that the form takes where the constraints hold.
Range range_of(const Affine& form, const Symbols& symbols, const Constraints& constraints = {});

bool never_negative(const Affine& form, const Symbols& symbols,
                    const Constraints& constraints = {});

uint32_t varies(const Affine& form, const Symbols& symbols);
bool from_data(const Affine& form, const Symbols& symbols);

}  // namespace cyoffload::analysis
