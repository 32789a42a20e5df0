runtime_sources += files(
  'box.cpp',
  'pages.cpp',
  'spans.cpp',
  'staging.cpp',
  'stream.cpp',
  'workspace.cpp',
)
