runtime_sources += files(
  'cost.cpp',
  'estimate.cpp',
  'experience.cpp',
  'follow.cpp',
  'history.cpp',
  'inspection.cpp',
  'pin.cpp',
  'plan.cpp',
  'race.cpp',
  'stay.cpp',
  'trace.cpp',
  'watch.cpp',
)
