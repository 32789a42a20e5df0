test_probe = executable('cyoffload-probe', probe_source, dependencies: runtime)
fake_cuda = shared_module('fake_cuda', 'fake_cuda.cpp')
crashing_driver = shared_module('crashing_driver', 'bad_driver.cpp', cpp_args: '-DMISBEHAVE=abort')
hanging_driver = shared_module('hanging_driver', 'bad_driver.cpp', cpp_args: '-DMISBEHAVE=pause')

test(
  'device',
  executable(
    'device_tests',
    'box_test.cpp',
    'device_test.cpp',
    'files_test.cpp',
    'on_device_test.cpp',
    'registry_test.cpp',
    'trials_test.cpp',
    dependencies: [runtime, gtest],
    override_options: in_batches,
    link_depends: [test_probe, fake_cuda, crashing_driver, hanging_driver],
  ),
  timeout: 300,
)
