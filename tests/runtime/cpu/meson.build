test(
  'cpu',
  executable(
    'cpu_test',
    'compiled.cpp',
    'operations_test.cpp',
    'pool_test.cpp',
    'random_test.cpp',
    'transforms_test.cpp',
    dependencies: [runtime, gtest],
    override_options: in_batches,
  ),
  timeout: 300,
)
