// Statements and regions: plain values, which a transform copies and edits.
// docs/ir.md gives their meaning.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ir/expr.hpp"

namespace cyoffload::ir {

// Statements are numbered in the order of the text. Transforms keep the numbers, also on copies,
// so that facts about the region still apply; a statement that they make up has none.
using StmtId = int;
inline constexpr StmtId kNoStmt = -1;

struct Place {
  ArrayId array = -1;
  std::vector<Expr> indexes;
  Expr offset;
};

enum class Kind : uint8_t {
  Set,       // var = operands[0]
  Load,      // var = place
  Store,     // place = operands[0]
  Update,    // place = place `op` operands[0]
  If,        // operands[0] ? body : otherwise
  For,       // var from operands[0], below operands[1], by operands[2]
  Loop,      // body, until an exit
  Block,     // body, labelled `number`
  Exit,      // to the end of the block labelled `number`
  Allocate,  // operands[0] bytes for place.array
  Fail,      // with error code `number`
  Leave,
  Effect,  // operands[0] is an intrinsic that acts, such as a barrier. Only transforms make it.
};

struct Stmt;
using Block = std::vector<Stmt>;

struct Stmt {
  Kind kind;
  StmtId id = kNoStmt;
  int line = 0;
  VarId var = -1;
  Place place;
  Type element;  // Load, Store, Update: the type in memory.
  Op op = Op::Add;
  std::vector<Expr> operands;
  int number = 0;         // For: how often a GPU's compiler is asked to unroll it, or 0.
  bool unlikely = false;  // If: it is a guard.
  Block body, otherwise;

  bool reads_memory() const { return kind == Kind::Load || kind == Kind::Update; }
  bool writes_memory() const { return kind == Kind::Store || kind == Kind::Update; }
  bool touches_memory() const { return reads_memory() || writes_memory(); }
  bool assigns() const { return kind == Kind::Set || kind == Kind::Load || kind == Kind::For; }
  bool is_loop() const { return kind == Kind::For || kind == Kind::Loop; }
};

struct Variable {
  std::string name;
  Type type;
  bool in = false;
  bool out = false;
  bool reorder = false;
};

enum class Storage : uint8_t {
  View,
  Pointer,
  Local,
  Group,  // Shared by a GPU work-group. Only transforms make it.
};

struct Array {
  std::string name;
  Storage storage = Storage::View;
  int64_t itemsize = 0;  // View. For Local and Group, the size in bytes if it is a constant.
  std::vector<Expr> extents, strides;
  bool dead = false;
  ArrayId stands_for = -1;  // Local: the host's scratch that it replaces. Only transforms set it.

  int rank() const { return static_cast<int>(extents.size()); }
  bool on_host() const { return storage == Storage::View || storage == Storage::Pointer; }
};

struct State {
  VarId var;
  VarId incoming;
  Expr identity;
  bool commutes = false;
};

struct Region {
  bool fastmath = false;
  bool independent = false;
  std::vector<Variable> variables;
  std::vector<Array> arrays;
  std::vector<State> state;
  Block merge;
  Block body;  // One For statement, until a transform maps it to a target.
  int statement_count = 0;
  int label_count = 0;

  const Stmt& loop() const { return body.front(); }
  Stmt& loop() { return body.front(); }

  // `name` is only a hint: printers make names unique.
  VarId add_variable(std::string name, Type type);
  ArrayId add_array(Array array);
  int add_label() { return label_count++; }
  Expr read(VarId id) const { return variable(id, variables[id].type); }
  Expr fresh(std::string name, Type type = kI64) {
    return read(add_variable(std::move(name), type));
  }

  const State* state_of(VarId id) const;  // Null for other variables.
  bool assigns_state(const Stmt& stmt) const { return stmt.assigns() && state_of(stmt.var); }

  // Where a launch passes each `in` variable and each host array; -1 for the others.
  struct Slots {
    std::vector<int> of_variable, of_array;
    int count = 0;
  };
  Slots slots() const;
};

Stmt set(VarId var, Expr value);
Stmt load(VarId var, Type type, Place place);
Stmt store(Place place, Expr value);
Stmt branch(Expr condition, Block body, Block otherwise = {});
Stmt guard(Expr condition, Block body);
Stmt for_loop(VarId counter, Expr begin, Expr end, Expr step, Block body);
Stmt labelled(int label, Block body);
Stmt exit_to(int label);
Stmt effect(Expr intrinsic);

// The value that an Update statement stores, given what the place held.
Expr updated_value(const Stmt& update, Expr old_value);

// The distance in bytes from the array's data to the place.
Expr byte_offset(const Region& region, const Place& place);

void append(Block& block, Block more);

}  // namespace cyoffload::ir
