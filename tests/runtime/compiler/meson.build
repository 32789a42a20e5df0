test(
  'compiler',
  executable(
    'compiler_test',
    'analysis_test.cpp',
    'footprint_test.cpp',
    'text_test.cpp',
    'transform_test.cpp',
    dependencies: [runtime, gtest],
    override_options: in_batches,
  ),
)
