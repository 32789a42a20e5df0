runtime_sources += files(
  'analysed.cpp',
  'background.cpp',
  'execution.cpp',
  'fleet.cpp',
  'fleet_gpus.cpp',
  'launch.cpp',
  'loaded.cpp',
  'runtime.cpp',
)
