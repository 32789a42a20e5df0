runtime_sources += files(
  'box.cpp',
  'staging.cpp',
  'workspace.cpp',
  '../launch/on_device.cpp',
  '../launch/pieces.cpp',
  '../launch/pipeline.cpp',
  '../launch/programs.cpp',
)
