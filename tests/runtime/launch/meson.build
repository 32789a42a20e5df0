test(
  'launch',
  executable(
    'launch_tests',
    'history_test.cpp',
    'inspection_test.cpp',
    'launch_test.cpp',
    'pin_test.cpp',
    'plan_test.cpp',
    'routine_test.cpp',
    'scope_test.cpp',
    'stay_test.cpp',
    'storage_test.cpp',
    'ways_test.cpp',
    dependencies: [runtime, gtest],
    link_depends: executable('cyoffload-probe', probe_source, dependencies: runtime),
  ),
  timeout: 300,
)
