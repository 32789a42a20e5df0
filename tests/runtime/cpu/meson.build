test(
  'cpu',
  executable(
    'cpu_test',
    'pool_test.cpp',
    dependencies: [runtime, gtest],
  ),
)
