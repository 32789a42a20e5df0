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
  ),
  timeout: 300,
)
