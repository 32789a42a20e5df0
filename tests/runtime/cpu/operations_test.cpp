// Every operation of the vector dialect, on every type, against scalar C.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <set>

#include "compiled.hpp"

namespace cyoffload::tests {
namespace {

using namespace ir;

std::vector<Type> numeric_types() {
  std::vector<Type> types;
  for (int scalar = 1; scalar <= static_cast<int>(Scalar::F64); ++scalar) {
    types.push_back({static_cast<Scalar>(scalar)});
  }
  return types;
}

// A loop over `a` and `b` of one type. `widest` decides how many lanes a vector has.
class Loop {
 public:
  Loop(Type type, Type widest) : name_(type.name()), widest_(widest) {
    declared_ = fmt::format("(var a {0}) (var b {0}) (var z {1}) (var k i64) (var m u8)", name_,
                            widest.name());
    add("(load a {0}.in ((i64 0) t) (i64 0)) (load b {0}.in ((i64 1) t) (i64 0))");
    use(name_ + ".in", type);
  }

  // `{0}` stands for the type.
  void add(const std::string& statements) {
    body_ += fmt::format(fmt::runtime(statements), name_) + "\n";
  }

  void keep(Type type, const std::string& value) {
    if (type.bytes() > widest_.bytes() && widest_.bytes() == 4) return;
    add(fmt::format("(store {} ((i64 {}) t) (i64 0) {})",
                    use(fmt::format("{}.out", type.name()), type), rows_++, value));
  }

  std::string use(const std::string& array, Type type) {
    arrays_.insert(fmt::format("(array {0} view {1} ((i64 64) n) ({0}.stride (i64 {1})))", array,
                               type.bytes()));
    strides_.insert(fmt::format("(var {}.stride i64 in)", array));
    return array;
  }

  // An inner loop that gains much makes sure that the region is widened.
  std::string text(bool masked) {
    const std::string widest(widest_.name());
    const std::string own = body_;
    body_.clear();
    keep(widest_, "z");
    use("u8.in", kU8);
    std::string declarations = declared_;
    for (const auto* set : {&strides_, &arrays_}) {
      for (const std::string& item : *set) declarations += item;
    }
    return fmt::format(
        "(region 1 (var n i64 in) (var t i64) {0} (for t (i64 0) n (i64 1)"
        "(load m u8.in ((i64 2) t) (i64 0)) (set z (cast {1} m))"
        "(for k (i64 0) (i64 100) (i64 1) (set z (call sqrt z))) {2} {3}))",
        declarations, widest, body_, masked ? "(if (gt m (u8 40)) (" + own + ") ())" : own);
  }

 private:
  std::string name_, declared_, body_;
  Type widest_;
  std::set<std::string> arrays_, strides_;
  int rows_ = 0;
};

void add_operations(Loop& loop, Type type) {
  for (const char* op : {"add", "sub", "mul", "min", "max"})
    loop.keep(type, fmt::format("({} a b)", op));
  for (const char* op : {"eq", "ne", "lt", "le", "gt", "ge"}) {
    loop.keep(kU8, fmt::format("(cast u8 ({} a b))", op));
  }
  loop.keep(type, "(select (xor (lt a b) (not (cast bool b))) (neg a) (add (mul a b) a))");
  for (const Type other : numeric_types()) {
    loop.keep(other, fmt::format("(cast {} a)", other.name()));
    if (other.bytes() == type.bytes())
      loop.keep(other, fmt::format("(bitcast {} a)", other.name()));
  }
  if (type.is_float()) {
    for (const char* function : {"sqrt", "fabs", "floor", "ceil", "trunc", "rint", "round"}) {
      loop.keep(type, fmt::format("(call {} a)", function));
    }
    for (const char* value :
         {"(div a b)", "(call copysign a b)", "(call fmod a b)", "(call fma a b a)",
          "(add (call fmin a b) ({0} 0))", "(add (call fmax a b) ({0} 0))"}) {
      loop.keep(type, value);
    }
    return;
  }
  for (const char* op : {"and", "or", "xor", "shl", "shr"})
    loop.keep(type, fmt::format("({} a b)", op));
  for (const char* value : {"(not a)", "(popcount a)", "(div a ({0} 7))"}) loop.keep(type, value);
  loop.add("(if (gt b ({0} 0)) (");
  for (const char* value : {"(div a b)", "(rem a b)"}) loop.keep(type, value);
  loop.add(") ())");
}

void add_accesses(Loop& loop, Type type, Type widest) {
  const std::string strided = loop.use(fmt::format("{}.strided", type.name()), type);
  for (const int step : {2, 3, 5}) {
    loop.add(
        fmt::format("(load b {{0}}.in ((i64 0) (i64 0)) (mul t (i64 {})))", step * type.bytes()));
    loop.keep(type, "b");
  }
  loop.add(
      fmt::format("(store {} ((i64 0) (i64 0)) (mul t (i64 {})) a)", strided, 3 * type.bytes()));
  if (widest.bytes() == 4) return;
  loop.add("(load b {0}.in ((i64 63) (rem (mul t t) n)) (i64 0))");
  loop.keep(type, "b");
}

void compare_all(const std::vector<std::string>& regions, const std::string& compiler,
                 int ulps = 0) {
  const Compiled compiled(regions, compiler);
  for (size_t region = 0; region < regions.size(); ++region) {
    EXPECT_TRUE(compiled.is_widened(region)) << regions[region];
    for (const int n : {7, 64, ulps > 0 ? 10'001 : 1001}) compiled.compare(region, n, ulps);
  }
}

TEST(Vectors, OperationsAgreeWithScalarCode) {
  std::vector<std::string> regions;
  for (const Type type : numeric_types()) {
    for (const Type widest : {kF32, kF64}) {
      if (widest.bytes() < type.bytes()) continue;
      Loop loop(type, widest);
      add_operations(loop, type);
      regions.push_back(loop.text(false));
    }
  }
  compare_all(regions, "cc -O1");
}

TEST(Vectors, AccessesAgreeWithScalarCode) {
  std::vector<std::string> regions;
  for (const Type type : {kU8, Type{Scalar::I16}, kI32, kF32, kU64, kF64}) {
    for (const Type widest : {kF32, kF64}) {
      if (widest.bytes() < type.bytes()) continue;
      Loop loop(type, widest);
      add_accesses(loop, type, widest);
      regions.push_back(loop.text(type.is_float()));
    }
  }
  compare_all(regions, "c++ -xc++ -O0");
}

std::vector<std::string> libm_regions() {
  std::vector<std::string> regions;
  for (const auto& [type, widest] : {std::pair(kF32, kF32), {kF32, kF64}, {kF64, kF64}}) {
    Loop loop(type, widest);
    for (const MathFunction& function : math_functions()) {
      if (function.accuracy != Accuracy::Approximate) continue;
      loop.keep(type, fmt::format("(call {} a {})", function.name, function.arity == 2 ? "b" : ""));
    }
    regions.push_back(loop.text(false));
  }
  return regions;
}

TEST(Vectors, LibmStaysWithinFourUlp) { compare_all(libm_regions(), "cc -O1", 4); }

TEST(Vectors, LibmIsCalledRightlyFromClang) { compare_all(libm_regions(), "clang -O1", 4); }

}  // namespace
}  // namespace cyoffload::tests
