#pragma once

#include "analysis/assumptions.hpp"

namespace cyoffload::transform {

// Drops the guards that a launch can disprove, and computes indexes in 64 bits where a launch can
// show that narrower ones do not wrap. With a launch's facts it does so only where they show it.
// Adds what it relied on to `assumptions`. `region` is the facts' region, or a copy of it.
ir::Region speculate(ir::Region region, const analysis::Facts& facts,
                     analysis::Assumptions& assumptions,
                     const std::set<ir::StmtId>& kept_guards = {});

// Replaces `in` variables by constants, in the arrays' extents and strides too.
ir::Region specialise(ir::Region region, const std::map<ir::VarId, int64_t>& values);

}  // namespace cyoffload::transform
