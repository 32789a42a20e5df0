gtest = dependency('gtest', main: true)
if get_option('optimization') == '3'
  # The runtime is tested as it ships, but the tests' own code need not be fast.
  gtest = declare_dependency(dependencies: gtest, compile_args: '-O1')
endif

foreach folder : ['compiler', 'cpu', 'device', 'launch']
  subdir(folder)
endforeach
