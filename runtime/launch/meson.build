runtime_sources += files(
  'analysed.cpp',
  'background.cpp',
  'dispatch.cpp',
  'execution.cpp',
  'fleet.cpp',
  'fleet_gpus.cpp',
  'launch.cpp',
  'loaded.cpp',
  'report.cpp',
  'runtime.cpp',
)
